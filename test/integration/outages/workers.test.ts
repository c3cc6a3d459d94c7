import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { startProxy } from "../../support/proxy.ts";
import { deploy } from "../../support/shared.ts";
import { failedJobs, RECOVERY, tradesOf, untilDecided } from "./proxied.ts";

let deployment;
let partner;
/** Only the workers lose their locks soon. The edge would fail a large batch on a busy machine. */
const startWorker = (env) => deployment.startWorker(env, { timings: { abandonedMs: 3000, recoveryRestMs: 500 } });

beforeAll(async () => {
  deployment = await deploy({ workers: 0 });
  partner = await deployment.counterparty();
});
afterEach(() => deployment.killWorkers());
afterAll(() => deployment.close());

test.for([
  ["before its commit", "DATABASE_URL", 0],
  ["between its commit and its publish", "REDIS_URL", 1],
])("when a worker is killed %s, another finishes and there is one trade", async ([, setting, tradesAtDeath]) => {
  const proxy = await startProxy(deployment.env[setting]);
  const doomed = await startWorker({ [setting]: proxy.url });
  proxy.inspect = (bytes, direction) => {
    if (direction !== "request" || !bytes.includes('"status":"accepted"')) return undefined;
    doomed.signal("SIGKILL");
    return "drop";
  };
  const quote = await deployment.quote(partner);
  expect((await partner.accept(quote, { wait: 0 })).status).toBeOneOf([200, 202]);
  await doomed.exited;
  expect(await tradesOf(deployment, quote)).toBe(tradesAtDeath);

  await startWorker();
  const record = async () => deployment.redis.hexists(`${await deployment.prefix()}:pending`, quote.id);
  await expect.poll(record, RECOVERY).toBe(0);
  expect((await partner.poll(quote)).body.status).toBe("accepted");
  expect(await tradesOf(deployment, quote)).toBe(1);
  await proxy.close();
});

test("a worker frozen in its transaction loses its locks, and books nothing twice when it goes on", async () => {
  const proxy = await startProxy(deployment.databaseUrl);
  const frozen = await startWorker({ DATABASE_URL: proxy.url });
  const [kept, contested] = await deployment.quotes(partner, 2);
  // The worker freezes as it asks for the locks of these quotes, and Postgres then grants them.
  proxy.inspect = (bytes, direction) => {
    if (direction !== "request" || !bytes.includes(contested.id)) return;
    frozen.signal("SIGSTOP");
    proxy.inspect = undefined;
  };
  const accepting = partner.acceptBatch([kept, contested], { wait: 0 });
  const holding = `pg_locks join pg_stat_activity using (pid)
    where datname = current_database() and relation = 'counterparties'::regclass and mode = 'RowShareLock'`;
  await expect.poll(() => deployment.count(holding)).toBe(1);
  await accepting;

  const cancelling = deployment.desk.post(
    `/v1/quotes/${contested.id}/cancel`,
    {},
    { signal: AbortSignal.timeout(10_000) },
  );
  await startWorker();
  await untilDecided(deployment, [kept, contested]);
  const cancel = await cancelling;
  const before = await partner.acceptBatch([kept, contested]);
  expect(cancel.status).toBeOneOf([409, 503]);
  expect(before.body.results[1].status).toBe("accepted");

  await deployment.workers.at(-1).kill();
  frozen.signal("SIGCONT");
  expect((await deployment.trade(partner)).status).toBe("booked");
  expect((await partner.acceptBatch([kept, contested])).text).toBe(before.text);
  expect(await tradesOf(deployment, kept)).toBe(1);
  expect((await deployment.cli("verify")).code).toBe(0);
  await proxy.close();
});

test("a worker that is cut off in the middle of a statement loses its locks", async () => {
  const proxy = await startProxy(deployment.databaseUrl);
  await startWorker({ DATABASE_URL: proxy.url });
  const quotes = await deployment.quotes(partner, 1000);
  const cutOff = new Promise((resolve) => {
    // The write is too large for one chunk, so only its start gets through.
    proxy.inspect = (bytes) => {
      if (bytes.includes("insert into outcomes")) resolve(proxy.freeze());
    };
  });
  await partner.acceptBatch(quotes, { wait: 0 });
  await cutOff;
  deployment.workers.at(-1).signal("SIGSTOP");

  await startWorker();
  await untilDecided(deployment, quotes);
  await proxy.close();
});

test("an intent that cannot be applied hurts only itself, fails once in the queue, and times out at finalAt", async () => {
  await startWorker();
  const quotes = await deployment.quotes(partner, 20);
  const [culprit] = quotes.splice(7, 1);
  await deployment.sql(`alter table trades add constraint planted check (quote_id <> '${culprit.id}')`);

  await partner.acceptBatch([...quotes.slice(0, 7), culprit, ...quotes.slice(7)], { wait: 0 });
  await untilDecided(deployment, quotes);
  // It has been tried again by the third complaint.
  const complaints = () =>
    deployment.workers
      .at(-1)
      .logs()
      .filter(({ quoteId }) => quoteId === culprit.id);
  await expect.poll(() => complaints().length).toBeGreaterThanOrEqual(3);
  await expect.poll(() => failedJobs(deployment)).toHaveLength(1);
  const failed = await failedJobs(deployment);
  expect(failed.map((job) => job.data.accepts)).toEqual([[{ quoteId: culprit.id, counterpartyId: partner.id }]]);
  expect(failed[0].failedReason).toContain("planted");
  expect((await partner.poll(culprit)).status).toBe(202);

  await deployment.sql("update quotes set final_at = now() where id = $1", culprit.id);
  expect((await partner.poll(culprit, { wait: 15 })).body).toMatchObject({ status: "rejected", reason: "timed_out" });
});
