import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { termsFor } from "../support/deployment.ts";
import { times } from "../support/helpers.ts";
import { alarm, expectNeverRewound, expectTrading } from "./support/expectations.ts";
import { ask } from "./support/postgres-pair.ts";
import { deployOnPair } from "./support/standby-deployment.ts";

const WAITING = "select pid from pg_stat_activity where wait_event = 'SyncRep'";
/** The trade's own transaction, among those that wait. */
const BOOKING = `${WAITING} and pid in (select pid from pg_locks where relation = 'trades'::regclass and mode = 'RowExclusiveLock')`;

const RESTARTS = {
  async "is restarted"({ primary }) {
    await primary.kill();
    await primary.start();
  },
  // The postmaster lives on, and so does the time of its start.
  "recovers from the crash of one session": (_, pid) => process.kill(pid, "SIGKILL"),
};

test.for(Object.keys(RESTARTS))(
  "a trade that the standby lacks is never shown, though the primary %s",
  async (how, t) => {
    const { pair, app, acme, quote } = await deployOnPair(t);
    await pair.caughtUp();
    pair.link.cut();
    const accepting = acme.accept(quote, { wait: 0 });
    await expect.poll(() => ask(pair.primary, BOOKING)).toHaveLength(1);
    await RESTARTS[how](pair, (await ask(pair.primary, BOOKING))[0].pid);
    await expect.poll(() => ask(pair.primary, "select from trades")).toHaveLength(1);
    expect((await accepting).status).toBe(202);

    // Until the processes have found out why their commits hang.
    while (!app.edges[0].output.includes("synchronous standby")) {
      expect((await acme.poll(quote)).status).toBe(202);
      expect((await acme.get("/v1/trades")).status).toBe(503);
      await sleep(100);
    }

    await pair.primary.kill();
    await pair.promote();
    await expectTrading(app, acme);
    const { trade } = await ok(acme.poll(quote, { wait: 30 }));
    expect(await ask(pair.primary, `select id from trades where quote_id = '${quote.id}'`)).toEqual([{ id: trade.id }]);
    expectNeverRewound(app);
  },
);

test("while the synchronous standby is down, sessions do not pile up and the alarm says why", async (t) => {
  const { pair, app, acme, quote } = await deployOnPair(t);
  const issue = async () => (await app.desk.post("/v1/quotes", termsFor(acme))).status;
  await pair.standby.kill();
  const issuing = times(30, issue);
  const detail = async () => (await alarm(app, "postgres_down"))?.detail;
  await expect.poll(detail, { timeout: 15_000 }).toContain("commits are waiting for a synchronous standby");
  expect(new Set(await issuing)).toEqual(new Set([503]));
  expect((await app.ops.get("/readyz")).body).toEqual({ postgres: false, redis: true });

  const waiting = (await ask(pair.primary, WAITING)).length;
  expect(waiting).toBeLessThan(40);
  expect(new Set(await times(30, issue))).toEqual(new Set([503]));
  expect((await acme.accept(quote, { wait: 2 })).status).toBe(202);
  await expect(app.startWorker()).rejects.toThrow(/firmquote: .* waiting for a synchronous standby.*\n$/);
  expect(await ask(pair.primary, WAITING)).toHaveLength(waiting);

  await pair.standby.start();
  await expectTrading(app, acme);
  expect((await ok(acme.poll(quote, { wait: 30 }))).status).toBe("accepted");
  await expect.poll(detail).toBeUndefined();
});
