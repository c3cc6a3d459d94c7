import { afterAll, beforeEach, expect, test } from "vitest";
import { readBars, rollUpActivity } from "../../../src/ops/activity.ts";
import { idsAt } from "../../../src/platform/ids.ts";
import { Postgres } from "../../../src/platform/postgres/pool.ts";
import { raw } from "../../../src/platform/postgres/sql.ts";
import { addSeconds, instant } from "../../../src/platform/time.ts";
import { newDatabase } from "../../support/shared.ts";

const postgres = new Postgres(await newDatabase());
afterAll(() => postgres.close());

const run = (text) => postgres.query(raw(text));
const minutesAgo = (minutes) => instant((Math.floor(Date.now() / 60_000) - minutes) * 60_000);
const minutes = () => run(`select starts_at as start, quotes, accepted from activity_minutes order by 1`);

/** Outcomes that took 1, 2, 3… milliseconds. */
const decide = (count, at, reason = "null") =>
  run(`insert into outcomes select gen_random_uuid(), '${at}'::timestamptz - n * interval '1 ms', '${at}', ${reason},
    'acme', '{}' from generate_series(1, ${count}) n`);

const issue = (at) =>
  run(`insert into quotes (id, created_at, expires_at, final_at, side, counterparty_id, instrument, quantity, price, currency)
    values ('${idsAt(at, 1)()}', '${at}', '${at}', '${at}', 'buy', 'acme', 'X', 1, 1, 'USD')`);

async function rollUp() {
  while (await rollUpActivity(postgres));
}

beforeEach(async () => {
  await run("truncate quotes, outcomes, activity_ticks, activity_minutes");
  await run("update activity_passes set done_until = 'epoch'");
});

test("several workers sum up the same books once, across gaps of weeks", async () => {
  const [tooOld, old, recent] = [60 * 24 * 40, 60 * 24 * 20, 5].map(minutesAgo);
  await Promise.all([
    decide(1, tooOld),
    decide(7, old),
    decide(2, addSeconds(old, 59.999)),
    issue(addSeconds(old, 60)),
  ]);
  await Promise.all([decide(100, recent), decide(3, addSeconds(recent, 10), "'expired'"), issue(recent)]);
  await Promise.all([rollUp(), rollUp(), rollUp()]);

  expect(await minutes()).toEqual([
    { start: old, quotes: 0, accepted: 9 },
    { start: addSeconds(old, 60), quotes: 1, accepted: 0 },
    { start: recent, quotes: 1, accepted: 100 },
  ]);
  expect(await readBars(postgres, tooOld, 10)).toMatchObject([
    { accepted: 100, rejected: 0, medianMs: 50, p99Ms: 99 },
    { accepted: 0, rejected: 3, medianMs: 2, p99Ms: 3 },
  ]);
});

test("an outcome that commits after its tick was first summed up is counted by the final pass", async () => {
  const at = minutesAgo(5);
  await run("update activity_passes set delay = '1 hour' where name = 'final'");
  await decide(2, at);
  await rollUp();
  expect(await minutes()).toMatchObject([{ accepted: 2 }]);

  await decide(1, at);
  await run("update activity_passes set delay = '30 seconds' where name = 'final'");
  await rollUp();
  expect(await minutes()).toMatchObject([{ accepted: 3 }]);
});
