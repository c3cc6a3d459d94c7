import { afterAll, beforeAll, expect, test } from "vitest";
import { deployBehindProxies, failedJobs, RECOVERY, tradesOf, untilDecided } from "./proxied.ts";

let rig;
let deployment;
let partner;

beforeAll(async () => {
  rig = await deployBehindProxies({ timings: { abandonedMs: 1500, statementMs: 3000 } });
  ({ deployment } = rig);
  partner = await deployment.counterparty();
  await deployment.trade(partner);
});
afterAll(() => rig.close());

const FAULTS = {
  down: [() => rig.stores.postgres.kill(), () => rig.stores.postgres.start()],
  "cut off": [() => rig.toPostgres.cut(), () => rig.toPostgres.heal()],
  frozen: [() => rig.stores.postgres.signal("SIGSTOP"), () => rig.stores.postgres.signal("SIGCONT")],
};

const complaints = () => deployment.workers[0].logs().filter(({ msg }) => msg === "deciding accepts failed");

test.for(Object.keys(FAULTS))(
  "with Postgres %s, accepts get 202, no job fails, and all are decided once it is back",
  async (fault) => {
    const [begin, end] = FAULTS[fault];
    const quotes = await deployment.quotes(partner, 5);
    const before = complaints().length;

    await begin();
    const answers = await Promise.all(quotes.map((quote) => partner.accept(quote, { wait: 0 })));
    expect(answers.map(({ status }) => status)).toEqual([202, 202, 202, 202, 202]);
    expect((await partner.get("/readyz")).body).toEqual({ postgres: false, redis: true });
    // Never "not received", which takes the word of both stores.
    expect((await partner.poll({ id: crypto.randomUUID() })).status).toBe(503);
    // For a frozen server, this is past every time-out.
    await expect.poll(() => complaints().length).toBeGreaterThan(before);

    await end();
    await untilDecided(deployment, quotes);
    expect(await Promise.all(quotes.map((quote) => tradesOf(deployment, quote)))).toEqual([1, 1, 1, 1, 1]);
    expect(await failedJobs(deployment)).toEqual([]);
    expect([...deployment.edges, ...deployment.workers].every((running) => running.alive())).toBe(true);
    await expect.poll(async () => (await partner.get("/v1/me")).status, RECOVERY).toBe(200);
  },
);

test("after an hour without Postgres, every accept is decided, and no stale price is booked", async () => {
  const brief = await deployment.quote(partner, { ttlSeconds: 600 });
  const patient = await deployment.quote(partner, { ttlSeconds: 600, graceSeconds: 7200 });
  rig.toPostgres.cut();
  await partner.acceptBatch([brief, patient], { wait: 0 });

  // The hour passes for the quotes and for the records of their accepts alike.
  const pending = `${await deployment.prefix()}:pending`;
  for (const { id } of [brief, patient]) {
    const hour = "interval '1 hour'";
    await deployment.sql(
      `update quotes set expires_at = expires_at - ${hour}, final_at = final_at - ${hour} where id = $1`,
      id,
    );
    const record = await deployment.redis.hget(pending, id);
    await deployment.redis.hset(
      pending,
      id,
      record.replace(/(?<="receivedAt":)\d+/, (time) => time - 3_600_000),
    );
  }
  await deployment.killWorkers();
  rig.toPostgres.heal();
  await deployment.startWorker();

  await untilDecided(deployment, [brief, patient]);
  expect((await partner.poll(brief)).body.reason).toBe("timed_out");
  expect((await partner.poll(patient)).body.status).toBe("accepted");
});

test.for([
  ["before its write", (bytes, direction) => direction === "request" && bytes.includes('"accepted"') && "drop"],
  ["as it commits", (bytes, direction) => direction === "request" && bytes.includes('"accepted"') && "last"],
])("when Postgres drops a worker's connection %s, the work is retried and there is one trade", async ([, judge]) => {
  const quote = await deployment.quote(partner);
  let dropped = 0;
  rig.toPostgres.inspect = (bytes, direction) => {
    const verdict = dropped === 0 && bytes.includes(quote.id) && judge(bytes, direction);
    if (verdict) dropped++;
    return verdict;
  };
  expect((await partner.accept(quote)).body.status).toBe("accepted");
  expect([dropped, await tradesOf(deployment, quote)]).toEqual([1, 1]);
});

test("when the answer to a COMMIT is lost, the caller hears 503 and its retry gets the first answer", async () => {
  const order = { instrument: "CU", side: "buy", quantity: "1", price: "1", currency: "USD" };
  const [ordersBefore, key] = [await deployment.count("orders"), crypto.randomUUID()];
  let stored = false;
  rig.toPostgres.inspect = (bytes, direction, connection) => {
    if (direction === "request" && bytes.includes("update idempotency_keys")) stored = connection;
    return direction === "response" && connection === stored && bytes.includes("COMMIT") && "drop";
  };
  expect((await partner.post("/v1/orders", order, { key })).status).toBe(503);
  rig.toPostgres.inspect = undefined;
  const retry = await partner.post("/v1/orders", order, { key });
  expect(retry).toMatchObject({ status: 201, headers: { "idempotent-replayed": "true" } });
  expect(await deployment.count("orders")).toBe(ordersBefore + 1);
});

test("with a slow Postgres, accepts are decided all the same", async () => {
  const quote = await deployment.quote(partner);
  rig.toPostgres.delay(150);
  expect((await partner.accept(quote)).body.status).toBe("accepted");
  rig.toPostgres.heal();
});

test("what a cut-off edge takes under a revoked key is dropped, unless a good key sends it too", async () => {
  const revoked = await deployment.newKey(partner.id);
  await deployment.trade(revoked);
  const [stolen, shared] = await deployment.quotes(partner, 2);
  await deployment.killWorkers();
  rig.toPostgres.cut();
  await deployment.sql("insert into revocations values ($1, now() - interval '6 s')", revoked.keyId);

  await revoked.acceptBatch([stolen, shared], { wait: 0 });
  expect((await partner.accept(shared, { wait: 0, reference: "the owner's" })).status).toBe(202);
  rig.toPostgres.heal();
  await deployment.startWorker();

  await untilDecided(deployment, [shared]);
  expect((await partner.poll(shared)).body).toMatchObject({ status: "accepted", reference: "the owner's" });
  await expect.poll(async () => (await partner.poll(stolen)).body.code, RECOVERY).toBe("not_received");
  expect((await partner.accept(stolen)).body.status).toBe("accepted");
});
