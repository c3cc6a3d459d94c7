import { randomUUID } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deploy } from "../../support/shared.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { failedJobs } from "../outages/proxied.ts";
import { asOps, metricsOf } from "./support.ts";

const deployment = await deploy();
afterAll(() => deployment.close());
const { desk, redis } = deployment;
const [acme, prefix] = [await deployment.counterparty(), await deployment.prefix()];

/** The page's text. */
async function open(query = {}) {
  const { text } = await asOps(deployment, "GET", `/ops?${new URLSearchParams(query)}`);
  return text.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");
}
const search = (q) => open({ q });

async function whilePaused(work) {
  const board = (action) => ok(asOps(deployment, "PUT", `/ops/queues/api/queues/accepts/${action}`));
  await board("pause");
  await work().finally(() => board("resume"));
}

test("counts trades, and rejections by reason, and is not green after a run of rejections", async () => {
  const partner = await deployment.counterparty({ creditLimits: { USD: "10" } });
  const { bookedAt } = await deployment.trade(partner);
  const cancelled = await deployment.quote(partner);
  await ok(desk.post(`/v1/quotes/${cancelled.id}/cancel`));
  await ok(partner.acceptBatch([cancelled, ...(await deployment.quotes(partner, 29))]));
  // So that the tick under way is summed up now.
  await deployment.sql("update activity_passes set delay = '-10 seconds' where name = 'draft'");

  await expect.poll(open).toContain("Traded 1 Rejected 30 as credit_limit 29 as cancelled 1");
  expect(await open()).toContain(`last trade was booked at ${bookedAt.replace("T", " ").replace("Z", "")}`);
  expect(await open()).toContain("the last 10 accepts were rejected");
});

test("a chart whose bars span several ticks says that it shows the worst", async () => {
  expect(await open({ span: "24h" })).toContain("median of the worst 10 s");
  expect(await open({ span: "15m" })).not.toContain("worst");
});

test("a reference finds the accepts that traded, were rejected or wait, and orders", async () => {
  const reference = 'PO "7"\t\\ é';
  const [traded, rejected, waiting, other] = await deployment.quotes(acme, 4);
  await ok(desk.post(`/v1/quotes/${rejected.id}/cancel`));
  for (const quote of [traded, rejected]) await ok(acme.accept(quote, { reference }));
  const order = await ok(acme.post("/v1/orders", { ...TERMS, reference }));
  await whilePaused(async () => {
    await ok(acme.accept(waiting, { reference, wait: 0 }));
    await ok(acme.accept(other, { metadata: { note: reference }, wait: 0 }));
    const found = await search(reference);
    for (const { id } of [traded, rejected, waiting, order]) expect(found).toContain(id);
    expect(found).not.toContain(other.id);
  });
  expect(await search(order.id)).toMatch(/Order for .* pending .*Order placed/);
});

test("a waiting accept is found among thousands, and a search that stops early says so", async () => {
  await whilePaused(async () => {
    const [needle, hay] = await deployment.quotes(acme, 2);
    await ok(acme.accept(needle, { reference: "needle", wait: 0 }));
    await ok(acme.accept(hay, { reference: "hay", wait: 0 }));
    const record = await redis.hget(`${prefix}:pending`, hay.id);
    const chunks = Array.from({ length: THOROUGH ? 200 : 5 }, () => Array.from({ length: 1000 }, () => randomUUID()));
    for (const ids of chunks) await redis.hset(`${prefix}:pending`, ...ids.flatMap((id) => [id, record]));

    await expect.poll(() => search("needle")).toContain(needle.id);
    expect(await search("hay")).toContain("Not every waiting accept could be searched");
    for (const ids of chunks) await redis.hdel(`${prefix}:pending`, ...ids);
  });
});

test("a token, a link or a key in the URL is redirected away", async () => {
  const quote = await deployment.quote(acme);
  const { url } = await ok(desk.post(`/v1/quotes/${quote.id}/link`));
  const redirect = async (q) => (await asOps(deployment, "GET", `/ops?${new URLSearchParams({ q })}`)).headers.location;
  for (const q of [quote.token, `"${quote.token}"`, url]) expect(await redirect(q)).toBe(`ops?q=${quote.id}`);
  for (const q of [acme.secret, quote.token.replace("-", "")])
    expect(await redirect(q)).toBe("ops?q=%28secret+removed%29");
});

test("counts an accept's repeats while it waits, and after it is decided", async () => {
  const [quote, once] = await deployment.quotes(acme, 2);
  const secondKey = await deployment.newKey(acme.id);
  await ok(acme.accept(once));
  await whilePaused(async () => {
    await ok(acme.acceptBatch([quote, quote], { wait: 0 }));
    await ok(secondKey.accept(quote, { wait: 0 }));
    expect(await search(quote.id)).toContain("it came 3 times in all");
  });
  await ok(acme.poll(quote, { wait: 30 }));
  await deployment.settled();
  await ok(acme.accept(quote));
  for (let late = 0; late < 2; late++) {
    await deployment.settled();
    await ok(acme.accept(quote));
  }
  await deployment.settled();
  const before = Date.now();
  await ok(acme.accept(quote));
  await deployment.settled();

  const [, day, time] = /(\S+) (\S+) UTC Accept last received: it came 7 times in all/.exec(await search(quote.id));
  expect(Date.parse(`${day}T${time}Z`)).toBeGreaterThanOrEqual(before);
  expect(await redis.hexists(`${prefix}:repeats`, once.id)).toBe(0);
});

test("repeats are kept for 10,000 quotes and for a day", async () => {
  const quote = await deployment.quote(acme);
  const [counts, last] = [`${prefix}:repeats`, `${prefix}:repeats:last`];
  await redis.del(counts, last);
  async function plantThenRepeat(ids, at) {
    await redis.hset(counts, ...ids.flatMap((id) => [id, 1]));
    await redis.zadd(last, ...ids.flatMap((id) => [at, id]));
    await ok(acme.acceptBatch([quote, quote]));
    await deployment.settled();
    return [await redis.hlen(counts), await redis.zcard(last)];
  }
  expect(await plantThenRepeat(["old"], Date.now() - 25 * 3_600_000)).toEqual([1, 1]);
  expect(
    await plantThenRepeat(
      Array.from({ length: 10_000 }, (_, n) => `quote-${n}`),
      Date.now() - 60_000,
    ),
  ).toEqual([10_000, 10_000]);
  for (const key of [counts, last]) expect(await redis.ttl(key)).toBeGreaterThan(0);
});

test("a stuck accept's wait runs from its arrival, and its story names the failure", async () => {
  const before = Date.now();
  const quote = await deployment.quote(acme);
  await deployment.sql(`alter table trades add constraint planted check (quote_id <> '${quote.id}')`);
  await whilePaused(async () => {
    await ok(acme.accept(quote, { wait: 0 }));
    await redis.zadd(`${prefix}:waiting:${acme.id}`, 1000 * (Date.now() - 37_000), quote.id);
  });
  await expect.poll(() => failedJobs(deployment)).toHaveLength(1);

  expect((await metricsOf(deployment)).firmquote_backlog_oldest_seconds).toBeGreaterThanOrEqual(37);
  const page = await search(quote.id);
  expect(page).toMatch(/The accept is put off.*Longest wait [34]\d s.*Who is waiting/);
  // Once in its story, and once among those who wait.
  const shown = [...page.matchAll(/tried again not before (\S+) (\S+) UTC , because [^.]*planted/g)];
  expect(shown).toHaveLength(2);
  for (const [, day, time] of shown) expect(Date.parse(`${day}T${time}Z`)).toBeGreaterThan(before);

  await deployment.sql("alter table trades drop constraint planted");
  await ok(asOps(deployment, "PUT", "/ops/queues/api/queues/accepts/retry/failed"));
  await expect.poll(open).toContain("Longest wait none");
  expect(await search(quote.id)).toMatch(/Accepted after.*Who is waiting Nobody/);
});
