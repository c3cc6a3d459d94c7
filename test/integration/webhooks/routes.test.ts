import { afterAll, beforeAll, expect, test } from "vitest";
import { sequenceEvents } from "../../../src/books/events/sequence.ts";
import { recordReplies, takeDeliveries } from "../../../src/delivery/webhooks/attempts.ts";
import { claimJobs } from "../../../src/delivery/webhooks/claims.ts";
import { webhookHealth } from "../../../src/delivery/webhooks/health.ts";
import { pruneDeliveries } from "../../../src/delivery/webhooks/prune.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import { whileUnsequenced } from "../../support/helpers.ts";
import { deploy } from "../../support/shared.ts";
import { subscribe } from "./receiver.ts";

// No worker runs here, so nothing is sent.
let deployment;
let desk;
beforeAll(async () => {
  deployment = await deploy({ workers: 0 });
  desk = deployment.desk;
});
afterAll(() => deployment.close());

const onPostgres = (work) => withPostgres(deployment.databaseUrl, work);
const local = () => ({ url: `${deployment.url}/nothing`, allowPrivate: true });

test("the secret is shown by the creation and its repeats, until the webhook is deleted", async () => {
  const create = (types) => desk.post("/v1/webhooks", { ...local(), types }, { key: "one" });
  const first = await create(["trade.booked", "quote.issued"]);
  const { secret, ...webhook } = first.body;
  expect([first.status, secret]).toEqual([201, expect.stringMatching(/^whsec_.{44}$/)]);
  expect((await create(["quote.issued", "trade.booked"])).text).toBe(first.text);
  expect((await create(["quote.issued"])).status).toBe(422);
  const path = `/v1/webhooks/${webhook.id}`;
  expect(await ok(deployment.ops.get(path))).toEqual(webhook);
  expect((await ok(desk.get("/v1/webhooks"))).data).toEqual([webhook]);

  const deleted = await ok(desk.delete(path));
  expect(await ok(desk.delete(path))).toEqual(deleted);
  expect((await create(webhook.types)).body).toEqual({ ...deleted, secret: null });
  expect((await ok(desk.get("/v1/webhooks"))).data).toEqual([]);
  for (const call of [desk.get(path), desk.get(`${path}/deliveries`), desk.post(`${path}/retry`)]) {
    expect((await call).status).toBe(404);
  }
});

test.each([
  [{ url: "books.example/hook" }, "url", "must be an http or https URL"],
  [{ url: "ftp://books.example" }, "url", "must be an http or https URL"],
  [{ url: "https://books.example/\0" }, "url", "NUL"],
  [{ url: undefined }, "url", "is required"],
  [{ allowPrivate: false }, "url", "is not https"],
  [{ types: [] }, "types", "must not be empty"],
  [{ types: ["trade.boked"] }, "types.0", "trade.booked"],
  [{ counterpartyId: "nobody" }, "counterpartyId", "names no counterparty"],
])("%j is refused with its cause", async (fields, path, message) => {
  const { status, body } = await desk.post("/v1/webhooks", { ...local(), ...fields });
  expect([status, body.errors]).toEqual([400, [{ path, message: expect.stringContaining(message) }]]);
});

test("only the desk changes webhooks, and a counterparty cannot read them", async (t) => {
  const { owner, path } = await subscribe(deployment, t);
  const calls = [
    owner.post("/v1/webhooks", local()),
    owner.get(path),
    owner.get(`${path}/deliveries`),
    deployment.ops.post("/v1/webhooks", local()),
    deployment.ops.delete(path),
  ];
  for (const call of calls) expect((await call).status).toBe(403);
});

test("lag and backlog count what waits in the feed and in rows alike, and deliveries come in pages", async (t) => {
  const health = () => onPostgres(webhookHealth);
  await onPostgres(sequenceEvents);
  expect(await health()).toEqual({ lagSeconds: 0, outstanding: 0, failing: [] });
  const owner = await deployment.counterparty();
  await onPostgres(sequenceEvents);
  const hook = await subscribe(deployment, t, undefined, () => ({ counterpartyId: owner.id }));
  const quotes = await deployment.quotes(owner, 700);
  await deployment.quotes(hook.owner, 5);
  await onPostgres(sequenceEvents);
  await deployment.sql("update webhooks set created_at = created_at - interval '2 hours'");
  await deployment.sql("update events set occurred_at = now() - interval '1 hour' where subject_id = $1", quotes[0].id);

  const behind = { outstanding: 700, lagSeconds: expect.closeTo(3600, -3) };
  expect(await health()).toMatchObject(behind);
  await onPostgres((postgres) => claimJobs(postgres, [hook.id]));
  expect(await health()).toMatchObject(behind);

  const all = await hook.deliveries();
  const first = await ok(desk.get(`${hook.path}/deliveries?limit=300`));
  const second = await ok(desk.get(`${hook.path}/deliveries?limit=300&after=${first.next}`));
  expect([all.length, [...first.data, ...second.data], second.next]).toEqual([500, all, null]);
  expect((await desk.get(`${hook.path}/deliveries?after=x`)).status).toBe(400);
});

test("lag counts an event that has no place in the feed yet", async (t) => {
  await deployment.sql("update webhooks set disabled_at = now()");
  await onPostgres(sequenceEvents);
  await subscribe(deployment, t);
  await whileUnsequenced(deployment, async () => {
    await deployment.counterparty();
    await deployment.sql(`update events set occurred_at = now() - interval '1 hour'
      where id in (select unnest(event_ids) from unsequenced_events)`);
    expect((await onPostgres(webhookHealth)).lagSeconds).toBeCloseTo(3600, -3);
  });
});

test("a failure that is reported late, after a retry, leaves its delivery due", async (t) => {
  const hook = await subscribe(deployment, t);
  await deployment.quote(hook.owner);
  await onPostgres(sequenceEvents);
  const [job] = await onPostgres((postgres) => claimJobs(postgres, [hook.id]));
  const [attempt] = await onPostgres((postgres) => takeDeliveries(postgres, job));
  await deployment.sql("update webhook_deliveries set due_at = now() where webhook_id = $1", hook.id);
  await ok(desk.post(`${hook.path}/retry`));

  const reply = { ...attempt, responseStatus: 500, error: "500", retryAfterSeconds: 0 };
  expect(await onPostgres((postgres) => recordReplies(postgres, [reply]))).toEqual([false]);
  expect((await hook.deliveries())[0]).toMatchObject({ status: "pending", nextAttemptAt: expect.any(String) });
});

test("pruning keeps what is pending, a month of failures and the latest 10,000 successes", async (t) => {
  const { id } = await subscribe(deployment, t);
  await deployment.sql(
    `insert into webhook_deliveries (webhook_id, position, event_id, status, due_at, last_attempt_at)
    select $1, n, gen_random_uuid(), case when n = 1 then 'pending' when n <= 3 then 'failed' else 'delivered' end::delivery_status,
      case when n = 1 then now() end, now() - case when n = 2 then interval '29 days' else '31 days' end
    from generate_series(1, 16000) n`,
    id,
  );
  while (await onPostgres(pruneDeliveries));
  const kept = await deployment.sql(
    "select status, min(position)::int, count(*)::int from webhook_deliveries where webhook_id = $1 group by 1 order by 1",
    id,
  );
  expect(kept).toEqual([
    { status: "pending", min: 1, count: 1 },
    { status: "delivered", min: 6001, count: 10_000 },
    { status: "failed", min: 2, count: 1 },
  ]);
});
