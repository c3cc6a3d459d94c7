import { expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { termsFor } from "../support/deployment.ts";
import { outcomeOf, times, verdict } from "../support/helpers.ts";
import {
  expectNeverRewound,
  expectRefused,
  expectTrading,
  startAll,
  stopAll,
  TEN_SECONDS,
} from "./support/expectations.ts";
import { ask, configure } from "./support/postgres-pair.ts";
import { deployOnPair } from "./support/standby-deployment.ts";

test("no connection stays on an old primary that is left up read-only", async (t) => {
  const { pair, app, acme, quote } = await deployOnPair(t);
  const key = await ok(app.desk.post("/v1/keys", { role: "desk" }));
  const issue = () => verdict(app.caller(key.secret).post("/v1/quotes", termsFor(acme)));
  expect(new Set(await times(20, issue))).toEqual(new Set(["201"]));

  await configure(pair.primary, "default_transaction_read_only", "on");
  const old = await pair.promote();
  await expectTrading(app, acme);
  await ok(app.desk.delete(`/v1/keys/${key.id}`));
  const first = await acme.accept(quote);
  await app.settled();

  for (const answer of await times(10, () => acme.poll(quote))) expect(answer.text).toBe(first.text);
  await expect.poll(issue, { timeout: 5000 }).toBe("401 unauthorized");
  const ours = "select from pg_stat_activity where application_name = 'firmquote'";
  await expect.poll(() => ask(old, ours), TEN_SECONDS).toEqual([]);
  await expect(app.startWorker({ DATABASE_URL: old.url })).rejects.toThrow(/firmquote: Postgres is read-only.*\n$/);
  expectNeverRewound(app);
});

test("a restart, a kill, an emptied Redis and a silent primary's failover are no rewind", async (t) => {
  const { pair, app, acme, quote } = await deployOnPair(t);
  const first = await acme.accept(quote);
  for (const end of ["stop", "kill"]) {
    await pair.primary[end]();
    await pair.primary.start();
    await expectTrading(app, acme);
  }
  const [{ id }] = await ask(pair.primary, "select id from deployment");
  await app.redis.del(await app.redis.keys(`*${id.slice(0, 8)}*`));
  await expectTrading(app, acme);

  pair.primary.signal("SIGSTOP");
  await pair.promote();
  await expectTrading(app, acme);
  expect((await acme.accept(quote)).text).toBe(first.text);
  expectNeverRewound(app);
});

test("a promoted asynchronous standby that lacks a trade is refused as a restore is", async (t) => {
  const { pair, app, acme, quote } = await deployOnPair(t, { synchronous: false });
  await pair.caughtUp();
  pair.link.cut();
  expect(await outcomeOf(acme.accept(quote))).toBe("accepted");
  // The worker dies with the primary, so what it knew must be in Redis already.
  await Promise.all([app.killWorkers(), pair.primary.kill()]);
  await pair.promote();
  await app.startWorker();
  await expectRefused(app, acme, quote);
  expect(await ask(pair.primary, "select from trades")).toEqual([]);

  await stopAll(app);
  expect((await app.cli("restored")).code).toBe(0);
  await startAll(app);
  expect(await outcomeOf(acme.accept(quote))).toBe("cancelled");
});
