import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, outcomeOf, verdict } from "../../support/helpers.ts";
import { run } from "../docs/project.ts";

const RUNBOOK = readFileSync("docs/runbook.md", "utf8");
const app = await deployForFile({ workers: 0 });

/** Makes the first call that the runbook gives after these words. */
function follow(words, counterpartyId) {
  const [, method, path, body] = new RegExp(`${words}.*?\`(POST|PUT) (\\S+)\` with \`(.*?)\``).exec(RUNBOOK);
  return ok(app.desk.call(method, path.replace("{id}", counterpartyId), body.replace(": N", ": 1")));
}

test("what the runbook gives to stop a waiting accept does stop it, where a cancel does not", async () => {
  const [stopped, cancelled] = [await app.counterparty(), await app.counterparty()];
  const quotes = [await app.quote(stopped), await app.quote(cancelled)];
  for (const [i, owner] of [stopped, cancelled].entries()) await ok(owner.accept(quotes[i], { wait: 0 }));
  await follow("To stop an accept that is waiting", stopped.id);
  await ok(app.desk.post("/v1/quotes/cancel", { counterpartyId: cancelled.id }));

  await app.startWorker();
  expect(await outcomeOf(stopped.poll(quotes[0], { wait: 30 }))).toBe("counterparty_suspended");
  expect(await outcomeOf(cancelled.poll(quotes[1], { wait: 30 }))).toBe("accepted");
});

test("what it gives to end a withdrawal that cannot be applied lets the accepts behind that trade", async () => {
  const acme = await app.counterparty();
  const quote = await app.quote(acme);
  const [key, id] = [`${await app.prefix()}:withdrawals`, randomUUID()];
  const cover = { counterpartyId: acme.id, instrument: null };
  await app.redis.hset(`${key}:requests`, id, JSON.stringify({ command: "unheardOf" }));
  await app.redis.hset(key, id, JSON.stringify({ dueAt: 0, stamp: 1, receivedAt: Date.now(), cover }));
  const listed = async () => (await ok(app.ops.get("/v1/withdrawals"))).data;
  await expect.poll(listed).toMatchObject([{ id, lastError: expect.stringContaining("unheardOf") }]);
  expect(await verdict(acme.accept(quote, { wait: 1 }))).toBe("202");

  const [, script] = /#### A withdrawal that cannot be applied.*?```sh\n(.*?)```/s.exec(RUNBOOK);
  await run("bash", ["-euc", script], { env: { PATH: process.env.PATH, REDIS_URL: app.redisUrl, ID: id } });
  expect(await listed()).toEqual([]);
  expect(await outcomeOf(acme.poll(quote, { wait: 30 }))).toBe("accepted");
});

test("what it gives to stop trading ends the open quotes, and lets no new one be issued", async () => {
  const acme = await app.counterparty();
  const open = await app.quote(acme);
  await follow("To stop trading");
  expect(await verdict(app.desk.post("/v1/quotes", termsFor(acme)))).toBe("409 halted");
  expect((await ok(app.desk.get(`/v1/quotes/${open.id}`))).status).toBe("cancelled");
});
