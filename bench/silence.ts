import { readTrouble } from "../src/ops/counterparties/trouble.ts";
import { SilenceWatch } from "../src/ops/counterparties/watch.ts";
import { TIMINGS } from "../src/platform/bounds.ts";
import { Postgres } from "../src/platform/postgres/pool.ts";
import { raw } from "../src/platform/postgres/sql.ts";
import { steadyHours } from "../test/support/steady-hours.ts";
import { startStores } from "../test/support/stores.ts";
import { meterCpu } from "./processes.ts";

export const WATCHED = 10_000;
/** A worker takes a step each second, and an edge reads the verdicts every five. */
const [STEPS, READS] = [60, 12];
/** So many can be judged in the minute that is measured. The others need no history. */
const JUDGED = 600;

/**
 * The CPU time of the dearest minute that there can be: the worker judges as many as it ever does, each with five
 * weeks of a trade a minute, and finds them silent, and all the others trade. It runs in this process, with no rests.
 */
export async function silence({ record }) {
  const stores = await startStores({ postgresSettings: { shared_buffers: "256MB" } });
  const postgres = new Postgres(stores.postgres.url, { timeoutMs: 300_000 });
  const run = (text) => postgres.query(raw(text));
  try {
    const [{ now }] = await run("select date_trunc('minute', now())::text as now");
    const ago = (span) => `('${now}'::timestamptz - interval '${span}')`;
    const party = (from, to) => `select 'c' || n as id from generate_series(${from}, ${to}) n`;
    await run(`insert into counterparties (id, name) select id, id from (${party(1, WATCHED)}) party`);
    await run(steadyHours(party(1, JUDGED), ago("38 days"), ago("1 hour")));
    await run(steadyHours(party(JUDGED + 1, WATCHED), ago("1 hour"), ago("2 minutes")));
    await run(`insert into activity_cadences select id, ${ago("1 minute")} from counterparties`);
    await run(`insert into activity_counterparties (counterparty_id, failures) select id, 0 from counterparties`);
    await run(`insert into activity_minutes
      select minute, 0, ${WATCHED} from generate_series(${ago("38 days")}, ${ago("1 minute")}, '1 minute') minute`);
    await run(`insert into outcomes select gen_random_uuid(), ${ago("1 minute")}, ${ago("1 minute")}, null, id, '{}'
      from (${party(JUDGED + 1, WATCHED)}) party`);
    await run(`update activity_passes set done_until = ${ago("0")}`);
    await run(`update activity_watch set summed_until = ${ago("1 minute")}`);
    await run("analyze");
    await run("checkpoint");

    const readCpu = meterCpu({ postgres: [stores.postgres.pid] });
    const watch = new SilenceWatch(postgres);
    while (await watch.step());
    let found;
    for (let step = 1; step <= STEPS; step++) {
      if (step < STEPS) await watch.step();
      if (step % (STEPS / READS) === 0) found = (await readTrouble(postgres, TIMINGS.failingMs)).silent.count;
    }
    const cpu = readCpu();
    if (found !== JUDGED) throw new Error(`${found} counterparties were found silent, and not ${JUDGED}.`);
    const share = (micros) => ({ percent: (100 * micros) / 60e6 });
    record(`watching ${WATCHED} counterparties`, share(cpu.postgres + cpu.load));
    record("  of that, Postgres", share(cpu.postgres));
  } finally {
    await postgres.close();
    await stores.close();
  }
}
