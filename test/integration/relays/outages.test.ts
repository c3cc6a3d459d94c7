import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { startProxy } from "../../support/proxy.ts";
import { deploy, patient } from "../../support/shared.ts";
import { envelope, newRelay, signed } from "./relay.ts";

let deployment;
let postgres;
/** An edge that can be cut off from Postgres, and that takes one undecided accept from each counterparty. */
let edge;
beforeAll(async () => {
  deployment = await deploy({ workers: 0 });
  postgres = await startProxy(deployment.databaseUrl);
  edge = await deployment.startEdge(
    { DATABASE_URL: postgres.url, FIRMQUOTE_MAX_BACKLOG: "1" },
    { timings: patient({ relayWaitMs: 500 }) },
  );
});
afterEach(() => postgres.heal());
afterAll(async () => {
  await deployment.close();
  await postgres.close();
});

async function relayKnownToEdge() {
  const relay = await newRelay(deployment);
  await ok(relay.deliver({ type: "ping" }, { edge }));
  return relay;
}

test("with no outcome yet, or a full backlog, a relay gets 503; what was recorded is decided all the same", async () => {
  const relay = await relayKnownToEdge();
  const [recorded, refused] = await deployment.quotes(relay.owner, 2);
  postgres.cut();
  for (const quote of [recorded, refused]) {
    const answer = await relay.deliverOnce(envelope(quote), { edge });
    expect(answer).toMatchObject({ status: 503, body: { code: "unavailable" } });
    // It would override the relay's own rule for retries.
    expect(answer.headers).not.toHaveProperty("retry-after");
  }
  expect((await relay.owner.poll(recorded)).status).toBe(202);
  expect((await relay.owner.poll(refused)).status).toBe(404);

  await deployment.startWorker();
  const outcome = await relay.owner.poll(recorded, { wait: 30 });
  expect(outcome.body.trade.via).toBe("relay");
  expect((await relay.deliver(envelope(recorded), { edge })).text).toBe(outcome.text);
});

test("what a cut-off edge lets in under a replaced secret or a deleted relay is dropped", async () => {
  if (deployment.workers.length === 0) await deployment.startWorker();
  const relays = [await relayKnownToEdge(), await relayKnownToEdge()];
  const quotes = await Promise.all(relays.map(({ owner }) => deployment.quote(owner)));
  postgres.cut();
  const { secret } = await ok(deployment.desk.put(relays[0].path, {}));
  await ok(deployment.desk.delete(relays[1].path));
  await deployment.sql("update revocations set revoked_at = revoked_at - interval '1 minute'");

  const answers = await Promise.all(relays.map((relay, i) => relay.deliverOnce(envelope(quotes[i]), { edge })));
  expect(answers.map(({ status }) => status)).toEqual([503, 503]);
  const dropped = () => deployment.workers[0].logs().flatMap((line) => line.dropped ?? []);
  await expect.poll(() => dropped().sort()).toEqual(quotes.map(({ id }) => id).sort());
  for (const quote of quotes) expect(await deployment.count("outcomes where quote_id = $1", quote.id)).toBe(0);

  const outcome = await ok(relays[0].deliver(envelope(quotes[0]), { headers: (body) => signed(secret, body) }));
  expect(outcome.status).toBe("accepted");
});
