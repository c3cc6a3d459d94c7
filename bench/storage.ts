import { ok } from "../test/support/caller.ts";
import { withContender } from "./contenders.ts";
import { callsFor, checked, drive, SHAPES } from "./load.ts";
import { until } from "./processes.ts";

export const [LIVE, ROUNDS] = [1000, 50];
const BATCH = 500;
const TRADES = 50_000;

/** What the database grows by, in tables, indexes and TOAST. The floors are for a run that no vacuum has helped. */
export async function bytes({ record }) {
  await streamReplaces("a replaced quote", record);
  // By default, autovacuum comes when a fifth of a table's rows are dead. A run is too short to wait for it.
  await streamReplaces(
    "a replaced quote, vacuumed",
    record,
    (deployment, round) => round % 5 === 0 && deployment.sql("vacuum"),
  );
  await withContender("firmquote", {}, (contender) =>
    recordGrowth(contender, "a trade", TRADES, record, async () => {
      for (let booked = 0; booked < TRADES; booked += 5000) {
        const calls = callsFor(contender, await contender.issue(5000, 1), BATCH, { prefer: "wait=30" });
        await checked(contender, async () => (await drive(contender, calls, SHAPES.batch)).accepts);
      }
    }),
  );
}

export const streamReplaces = (what, record, afterRound = (_deployment, _round) => {}) =>
  withContender("firmquote", {}, async (contender) => {
    let quotes = await contender.issue(LIVE, 10);
    await recordGrowth(contender, what, LIVE * ROUNDS, record, async () => {
      for (let round = 1; round <= ROUNDS; round++) {
        quotes = await replaceAll(contender, quotes, `100.${round}1`);
        await afterRound(contender.deployment, round);
      }
    });
  });

export async function replaceAll({ deployment }, quotes, price, batch = BATCH) {
  const successors = [];
  for (let i = 0; i < quotes.length; i += batch) {
    const replacements = quotes.slice(i, i + batch).map(({ id }) => ({ id, price, ttlSeconds: 3600 }));
    const { results } = await ok(deployment.desk.post("/v1/quotes/replace", { replacements }));
    if (results.some(({ status }) => status !== "open")) throw new Error("A replace was refused.");
    successors.push(...results);
  }
  return successors;
}

export async function recordGrowth({ deployment }, what, count, record, work) {
  const before = await sizesOf(deployment);
  await work();
  const parts = [...(await sizesOf(deployment))].map(([name, size]) => [name, (size - before.get(name)) / count]);
  record(`stored for ${what}`, { bytes: parts.reduce((sum, [, bytes]) => sum + bytes, 0) });
  for (const [name, bytes] of parts.filter(([, bytes]) => bytes > 0))
    record(`stored for ${what} in ${name}`, { bytes });
}

/** Each table and index that grows with quotes and trades has a row, and the rest share one. */
async function sizesOf(deployment) {
  await until("the sequencer", async () => (await deployment.count("unsequenced_events")) === 0);
  const rows = await deployment.sql(`
    select case when coalesce(indrelid, oid)::regclass::text in ('quotes', 'outcomes', 'trades', 'events', 'feed')
      then relname else 'all else' end as name, sum(pg_table_size(oid))::float8 as size
    from pg_class left join pg_index on indexrelid = oid
    where relnamespace = 'public'::regnamespace and relkind in ('r', 'i') group by 1 order by 1`);
  return new Map(rows.map(({ name, size }) => [name, size]));
}
