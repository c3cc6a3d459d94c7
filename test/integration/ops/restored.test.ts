import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deploy } from "../../support/shared.ts";
import { nextAsOf, pull, short, tickerOf, twoWay } from "../prices/support.ts";

const deployment = await deploy();
afterAll(() => deployment.close());
const { desk, databaseUrl } = deployment;

const stopAll = () => Promise.all([...deployment.edges, ...deployment.workers].map((running) => running.kill()));
const connections = () =>
  deployment.count("pg_stat_activity where datname = current_database() and application_name = 'firmquote'");

async function eventsAfter(after) {
  await expect.poll(() => deployment.count("unsequenced_events")).toBe(0);
  return ok(desk.get(`/v1/events?limit=1000${after ? `&after=${after}` : ""}`));
}

test("refuses while a process is running, and changes nothing", async () => {
  const quote = await deployment.quote(await deployment.counterparty());
  const { code, stderr } = await deployment.cli("restored");
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^firmquote: An edge or a worker.*\n$/) });
  expect((await ok(desk.get(`/v1/quotes/${quote.id}`))).status).toBe("open");
  await ok(desk.post(`/v1/quotes/${quote.id}/cancel`));
});

test("after a restore, with Redis as it was, nothing trades twice, shows a stale result or is skipped", async () => {
  const acme = await deployment.counterparty();
  const [leaked, retired] = [await deployment.newKey(acme.id), await deployment.newKey(acme.id)];
  await ok(desk.delete(`/v1/keys/${retired.keyId}`));
  const [tradedBefore, tradedAfter, queued] = await deployment.quotes(acme, 3);
  const firstAnswer = await acme.accept(tradedBefore);
  const order = await ok(acme.post("/v1/orders", TERMS));
  const relay = await ok(desk.post("/v1/relays", { counterpartyId: acme.id }));
  const hook = { url: `${deployment.url}/secret-path`, types: ["trade.settled"], allowPrivate: true };
  const webhook = await ok(desk.post("/v1/webhooks", hook));
  await eventsAfter();
  const backup = execFileSync(postgresProgram("pg_dump"), ["--format=custom", databaseUrl]);

  await ok(desk.post(`/v1/orders/${order.id}/match`));
  await ok(desk.delete(`/v1/keys/${leaked.keyId}`));
  // More events than the restored database will have when the reader comes back.
  const [forgotten] = await deployment.quotes(acme, 50);
  await ok(acme.acceptBatch([tradedAfter, forgotten]));
  await deployment.settled();
  const { next: oldCursor } = await eventsAfter();
  const delayed = nextAsOf();
  await deployment.killWorkers();
  expect((await acme.accept(queued, { wait: 0 })).status).toBe(202);

  await stopAll();
  await expect.poll(connections).toBe(0);
  const restore = ["--clean", "--single-transaction", "--dbname", databaseUrl];
  execFileSync(postgresProgram("pg_restore"), restore, { input: backup });
  const { code, stdout } = await deployment.cli("restored");
  expect(code).toBe(0);
  expect(stdout).toContain("Cancelled 2 open quotes and 1 pending order.");
  for (const id of [leaked.keyId, relay.id, webhook.id]) expect(stdout).toContain(id);
  for (const text of [retired.keyId, relay.secret, "secret-path"]) expect(stdout).not.toContain(text);
  await Promise.all([deployment.startEdge(), deployment.startWorker()]);

  expect((await acme.accept(tradedBefore)).text).toBe(firstAnswer.text);
  for (const quote of [tradedAfter, queued]) {
    expect((await acme.poll(quote)).body.code).toBe("not_received");
    expect((await acme.accept(quote)).body).toMatchObject({ status: "rejected", reason: "cancelled" });
  }
  expect((await acme.accept(forgotten)).body.code).toBe("unknown_token");
  expect((await desk.post(`/v1/orders/${order.id}/match`)).body.code).toBe("wrong_state");
  expect(await deployment.count("trades")).toBe(1);

  await deployment.trade(acme);
  expect((await eventsAfter(oldCursor)).data.map(({ type }) => type)).toEqual([
    ...["quote.cancelled", "quote.cancelled", "order.cancelled", "books.restored"],
    ...["accept.rejected", "accept.rejected", "quote.issued", "trade.booked"],
  ]);

  const { tick } = tickerOf(deployment);
  expect(short(await tick(twoWay(acme), { asOf: delayed }))).toBe("superseded");
  expect(short(await tick(pull(acme)))).toBe("set");
  expect(await deployment.cli("verify")).toMatchObject({ code: 0 });
});

test("can be run again, and lets the deployment start under a secret that the backup never knew", async () => {
  await stopAll();
  await expect.poll(connections).toBe(0);
  expect((await deployment.cli("restored")).stdout).toContain("Cancelled 0 open quotes and 0 pending orders.");
  await deployment.startEdge({ FIRMQUOTE_SECRET: randomBytes(32).toString("hex") });
  expect((await desk.get("/v1/me")).status).toBe(200);
});
