import { afterAll, beforeAll, expect, test } from "vitest";
import { WAITS } from "../../../src/platform/bounds.ts";
import { patient } from "../../support/shared.ts";
import { metricsOf, raised } from "../ops/support.ts";
import { deployBehindProxies, RECOVERY, tradesOf, untilDecided } from "./proxied.ts";

let rig;
let deployment;
let partner;

beforeAll(async () => {
  rig = await deployBehindProxies({ timings: patient({ waits: { redisMs: WAITS.redisMs } }) });
  ({ deployment } = rig);
  partner = await deployment.counterparty();
});
afterAll(() => rig.close());

const redis = (...command) => deployment.redis.call(...command);

const FAULTS = {
  down: [() => rig.stores.redis.kill(), () => rig.stores.redis.start()],
  "cut off": [() => rig.toRedis.cut(), () => rig.toRedis.heal()],
  frozen: [() => rig.stores.redis.signal("SIGSTOP"), () => rig.stores.redis.signal("SIGCONT")],
  "behind a link that passes nothing": [() => rig.toRedis.freeze(), () => rig.toRedis.heal()],
  // It has no replica to write to.
  "refusing writes": [
    () => redis("config", "set", "min-replicas-to-write", "1"),
    () => redis("config", "set", "min-replicas-to-write", "0"),
  ],
  // A replica of itself, which never syncs.
  "read-only": [
    () => redis("replicaof", "127.0.0.1", new URL(deployment.redisUrl).port),
    () => redis("replicaof", "no", "one"),
  ],
  full: [() => limitMemory("1"), () => redis("config", "set", "maxmemory", "1gb")],
};

/** Sets a limit that leaves no room, and waits until the edge has measured that. */
async function limitMemory(bytes) {
  const refusals = async () => (await metricsOf(deployment))['firmquote_attempts_total{kind="memory_full"}'];
  const before = await refusals();
  await redis("config", "set", "maxmemory", bytes);
  const acceptAnother = async () => partner.accept(await deployment.quote(partner), { wait: 0 });
  await expect.poll(() => acceptAnother().then(refusals)).toBeGreaterThan(before);
}

async function untilAccepted(quote) {
  await expect.poll(async () => (await partner.accept(quote, { wait: 1 })).body.status, RECOVERY).toBe("accepted");
}

test.for(Object.keys(FAULTS))(
  "with Redis %s, new accepts get 503, decided ones their outcome, and all goes on when it is back",
  async (fault) => {
    const [begin, end] = FAULTS[fault];
    const [decided, fresh, unwanted] = await deployment.quotes(partner, 3);
    const first = await partner.accept(decided);

    const kind = `firmquote_attempts_total{kind="${fault === "full" ? "memory_full" : "redis_down"}"}`;
    const refusedBefore = (await metricsOf(deployment))[kind];
    await begin();
    // Long before its wait of 30 s is over.
    const refused = await partner.accept(fresh, { signal: AbortSignal.timeout(10_000) });
    expect(refused).toMatchObject({ status: 503, headers: { "retry-after": "1" }, body: { code: "unavailable" } });
    if (fault !== "full") expect((await partner.get("/readyz")).body).toEqual({ postgres: true, redis: false });
    expect((await partner.accept(decided)).text).toBe(first.text);
    expect((await partner.poll(decided)).text).toBe(first.text);
    expect((await deployment.desk.post(`/v1/quotes/${unwanted.id}/cancel`)).body.status).toBe("cancelled");

    await end();
    await untilAccepted(fresh);
    await untilAccepted(await deployment.quote(partner));
    expect(await tradesOf(deployment, fresh)).toBe(1);
    expect((await metricsOf(deployment))[kind]).toBeGreaterThan(refusedBefore);
    expect(await raised(deployment)).not.toContain("internal_errors");
    expect([...deployment.edges, ...deployment.workers].filter((running) => running.alive())).toHaveLength(2);
  },
);

test("with a slow Redis, accepts are decided all the same", async () => {
  const quote = await deployment.quote(partner);
  rig.toRedis.delay(150);
  expect((await partner.accept(quote)).body.status).toBe("accepted");
  rig.toRedis.heal();
});

test("near its memory limit, Redis takes no new accepts, and workers still drain it", async () => {
  const [waiting, fresh] = await deployment.quotes(partner, 2);
  const worker = deployment.workers.at(-1);
  worker.signal("SIGSTOP");
  expect((await partner.accept(waiting, { wait: 0 })).status).toBe(202);
  await redis("setrange", "ballast", 90e6, "x");
  const used = Number(/used_memory:(\d+)/.exec(await redis("info", "memory"))[1]);
  await limitMemory(Math.round(used / 0.85));

  expect((await partner.accept(fresh)).status).toBe(503);
  expect((await partner.accept(waiting, { wait: 0 })).status).toBe(202);
  worker.signal("SIGCONT");
  await untilDecided(deployment, [waiting]);
  await redis("del", "ballast");
  await untilAccepted(fresh);
  await redis("config", "set", "maxmemory", "1gb");
});

test("when Redis comes back with its data, an accept that got a 202 is decided with no help", async () => {
  const quote = await deployment.quote(partner);
  const worker = deployment.workers.at(-1);
  worker.signal("SIGSTOP");
  expect((await partner.accept(quote, { wait: 0 })).status).toBe(202);
  await rig.stores.redis.kill();
  worker.signal("SIGCONT");
  await rig.stores.redis.start();
  await untilDecided(deployment, [quote]);
});

test("when Redis comes back empty, decided accepts poll as before and one that got a 202 is decided", async () => {
  const [decided, lost] = await deployment.quotes(partner, 2);
  await untilAccepted(decided);
  const first = await partner.accept(decided);
  const worker = deployment.workers.at(-1);
  worker.signal("SIGSTOP");
  expect((await partner.accept(lost, { wait: 0 })).status).toBe(202);
  await redis("flushall");
  await rig.stores.redis.kill();
  worker.signal("SIGCONT");
  await rig.stores.redis.start();

  await expect.poll(async () => (await partner.poll(lost)).body.status, RECOVERY).toBe("accepted");
  expect((await partner.poll(decided)).text).toBe(first.text);
  expect((await partner.accept(decided)).text).toBe(first.text);
});
