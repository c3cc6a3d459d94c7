import { afterAll, describe, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { asOps, deployWithQuickAlarms, detailOf, IN_TIME, raised, startReceiver } from "./support.ts";

const receiver = await startReceiver();
const alarmUrl = `${receiver.url.replace("//", "//pager:p%40ss@")}?team=desk`;
const deployment = await deployWithQuickAlarms({ env: { FIRMQUOTE_ALARM_URL: alarmUrl } });
afterAll(() => deployment.close().then(receiver.close));

const QUEUE = "/ops/queues/api/queues/accepts";
const failJob = () =>
  ok(asOps(deployment, "POST", `${QUEUE}/add`, { name: "bad", data: {}, options: { jobId: "bad" } }));
const removeJob = () => ok(asOps(deployment, "PUT", `${QUEUE}/bad/clean`));

describe.concurrent("an alarm rises and clears:", () => {
  async function raisesAndClears(expect, name, detail, mend) {
    await expect.poll(() => detailOf(deployment, name), IN_TIME).toMatch(detail);
    await expect.poll(() => receiver.heard(name)).toEqual(["raised"]);
    await mend();
    await expect.poll(() => raised(deployment), IN_TIME).not.toContain(name);
    await expect.poll(() => receiver.heard(name)).toEqual(["raised", "cleared"]);
  }

  test("failed_jobs", async ({ expect }) => {
    await failJob();
    await raisesAndClears(expect, "failed_jobs", "1 accept job failed.", removeJob);
  });

  test("webhook_failing", async ({ expect, onTestFinished }) => {
    const hook = Object.assign(await startReceiver(), { status: 500 });
    onTestFinished(hook.close);
    const { id } = await ok(deployment.desk.post("/v1/webhooks", { url: hook.url, allowPrivate: true }));
    await deployment.counterparty();
    const age =
      "update webhooks set failing_since = failing_since - interval '1 minute' where failures > 0 returning id";
    await expect.poll(() => deployment.sql(age)).toHaveLength(1);

    await raisesAndClears(expect, "webhook_failing", `${id} (to ${new URL(hook.url).host}) has been failing`, () => {
      hook.status = 200;
      return ok(deployment.desk.post(`/v1/webhooks/${id}/retry`));
    });
  });

  test("cadence_drop", async ({ expect }) => {
    // Three weeks of 30 trades a minute. For the last ten minutes the quotes have gone on, and the trades have not.
    await deployment.sql(`
      insert into activity_minutes (starts_at, quotes, accepted)
      select minute, 60, case when minute < now() - interval '10 minutes' then 30 else 0 end
      from generate_series(date_trunc('minute', now()) - interval '22 days', now(), '1 minute') minute
      on conflict do nothing`);
    await raisesAndClears(expect, "cadence_drop", "0 trades in the last 3 min, where 90 are usual.", () =>
      deployment.sql("update activity_minutes set accepted = 30 where accepted = 0"),
    );
  });

  test("clock_skew", async ({ expect, onTestFinished }) => {
    // This edge finds a clock of our own before Postgres's.
    const skewed = await deployWithQuickAlarms({ edges: 0, workers: 0 });
    onTestFinished(() => skewed.close());
    await skewed.sql(`create schema skewed; create table skewed.lead as select interval '3 seconds' as amount;
      create function skewed.clock_timestamp() returns timestamptz language sql
        as 'select pg_catalog.clock_timestamp() + amount from skewed.lead'`);
    await skewed.startEdge({ DATABASE_URL: `${skewed.databaseUrl}?options=-csearch_path%3Dpublic,skewed,pg_catalog` });

    await expect.poll(() => detailOf(skewed, "clock_skew"), IN_TIME).toMatch(/clock of Postgres is [\d.]+ s ahead/);
    await skewed.sql("update skewed.lead set amount = '0.5 seconds'");
    await expect.poll(() => raised(skewed)).not.toContain("clock_skew");
  });
});

test("notices wait for a receiver that is down, even if their edge dies, and then arrive in order", async ({
  expect,
}) => {
  Object.assign(receiver, { status: 503, notices: [], requests: [] });
  const unsent = async () => JSON.parse((await deployment.sql("select journal from alarm_journals"))[0].journal).unsent;
  await failJob();
  await expect.poll(() => receiver.requests.length).toBeGreaterThan(0);
  await removeJob();
  await expect.poll(unsent).toHaveLength(2);

  await deployment.edges[0].kill();
  // Its lease runs out.
  await deployment.sql("update alarm_journals set lease_ends_at = now()");
  await deployment.redis.del(await deployment.redis.keys(`${await deployment.prefix()}:alarms:*:lease`));
  receiver.status = 200;
  await deployment.startEdge();
  await expect.poll(() => receiver.heard("failed_jobs"), IN_TIME).toEqual(["raised", "cleared"]);
  expect(receiver.requests[0]).toMatchObject({
    url: "/alarms?team=desk",
    headers: { authorization: `Basic ${btoa("pager:p@ss")}`, "content-type": "application/json" },
  });
  expect(deployment.edges[0].output).not.toMatch(/p%40ss|p@ss|team=desk/);
});

test("alarms are for the desk and ops", async ({ expect }) => {
  const callers = [deployment.desk, deployment.ops, await deployment.counterparty(), deployment.caller()];
  const answers = await Promise.all(callers.map((caller) => caller.get("/v1/alarms")));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 403, 401]);
});
