import { afterAll, expect, test } from "vitest";
import { findFaults } from "../../../src/ops/alarms/rules.ts";
import { readTrouble } from "../../../src/ops/counterparties/trouble.ts";
import { SilenceWatch } from "../../../src/ops/counterparties/watch.ts";
import { TIMINGS } from "../../../src/platform/bounds.ts";
import { Postgres } from "../../../src/platform/postgres/pool.ts";
import { deploy, patient } from "../../support/shared.ts";
import { steadyHours } from "../../support/steady-hours.ts";
import { alarmsOf, QUICK_ALARMS } from "../ops/support.ts";
import { BEHIND } from "./support.ts";

// Until the last test no process runs, so the summaries move only as a test moves them.
const app = await deploy({ edges: 0, workers: 0, timings: patient(QUICK_ALARMS) });
const postgres = new Postgres(app.databaseUrl);
afterAll(() => postgres.close().then(() => app.close()));

const QUIET = Array.from({ length: 22 }, (_, i) => `quiet-${i + 10}`);
const IDS = ["busy", "suspended", "reinstated", "halted", "lifted", ...QUIET];
const [{ now }] = await app.sql("select date_trunc('minute', now())::text as now");
const ago = (minutes) => `('${now}'::timestamptz - interval '${minutes} minutes')`;

// For 22 days all traded once a minute, and for the last 40 minutes only `busy` has, with others that are not judged.
await app.sql(`
  insert into counterparties (id, name, suspended, reinstated_at)
  select id, id, id = 'suspended', case when id = 'reinstated' then ${ago(5)} end from unnest('{${IDS}}'::text[]) id;
  ${steadyHours("select id from counterparties", ago(22 * 1440), ago(41))};
  insert into activity_cadences select id, ${ago(37)} from counterparties;
  insert into activity_minutes select minute, 200, 100 from generate_series(${ago(22 * 1440)}, ${ago(0)}, '1 minute') minute;
  insert into outcomes select gen_random_uuid(), minute, minute, null, 'busy', '{}'
  from generate_series(${ago(40)}, ${ago(3)}, '1 minute') minute;
  with cancel as (insert into mass_cancels (stamp, counterparty_id, finished) values (1, 'halted', true), (2, 'lifted', true) returning *)
  insert into halts (id, mass_cancel, created_at, lifted_at, scope_counterparty, scope_instrument)
  select gen_random_uuid(), serial, ${ago(40)}, case when stamp = 2 then ${ago(5)} end, counterparty_id, '' from cancel;
  update activity_watch set summed_until = ${ago(40)}`);

/** Two workers watch until nothing is due, with the books summed up to so many minutes ago. */
async function watchUntil(minutes) {
  await app.sql(`update activity_passes set done_until = ${ago(minutes)}`);
  const watches = [new SilenceWatch(postgres), new SilenceWatch(postgres)];
  const due = `activity_watch, activity_cadences where summed_until < ${ago(minutes)} or judge_at <= ${ago(minutes)}`;
  while (await app.count(due)) await Promise.all(watches.map((watch) => watch.step()));
  return readTrouble(postgres, TIMINGS.failingMs);
}

test("those that have stopped are silent, unless they are or were suspended or halted, and 20 are named", async () => {
  const trouble = await watchUntil(2);
  const silent = await app.sql(
    "select counterparty_id from activity_cadences where first_silent_at is not null order by 1",
  );
  expect(silent.map((row) => row.counterparty_id)).toEqual(QUIET);
  const working = { fault: null };
  const { counterparty_silent } = findFaults({ postgres: working, redis: working, trouble }, TIMINGS);
  expect(counterparty_silent).toMatch(/stopped from quiet-10 .* quiet-29 \(last trade not known\) and 2 more\.$/);
});

test("one that trades again is no longer silent, nor is one that is suspended", async () => {
  await app.sql(`
    insert into outcomes select gen_random_uuid(), ${ago(2)}, ${ago(2)}, null, id, '{}'
    from counterparties, generate_series(1, 3) where id > 'quiet-11' and id < 'r';
    update counterparties set suspended = true where id = 'quiet-11'`);
  expect((await watchUntil(1)).silent).toMatchObject({ count: 1, named: [{ id: "quiet-10" }] });
});

test("a worker keeps the watch, and an edge raises the alarm", async () => {
  await app.sql(`update activity_cadences set first_silent_at = null, last_silent_at = null, judge_at = ${ago(1)}
    where counterparty_id = 'quiet-10'`);
  await Promise.all([app.startWorker(), app.startEdge()]);
  const named = async () => (await alarmsOf(app)).find(({ name }) => name === "counterparty_silent")?.counterpartyIds;
  await expect.poll(named, BEHIND).toEqual(["quiet-10"]);
});
