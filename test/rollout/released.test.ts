// `migrate` under the real edges and workers of the last release.
import { expect, inject, onTestFinished, test } from "vitest";
import { releasedCli } from "../../bench/released.ts";
import { startPgBouncer } from "../failover/support/pgbouncer.ts";
import { Deployment } from "../support/deployment.ts";
import { expectCleanBooks, outcomeOf, quoteNow, verdict } from "../support/helpers.ts";
import { runCli } from "../support/processes.ts";
import { newDatabase } from "../support/shared.ts";

const programs = { cli: releasedCli() };

/** A deployment of the last release, with no process yet. */
async function install({ pooled = false } = {}) {
  const databaseUrl = await newDatabase("template0");
  const pooler = pooled && (await startPgBouncer(databaseUrl));
  if (pooler) onTestFinished(() => pooler.destroy());
  const app = new Deployment(databaseUrl, inject("shared").redisUrl, pooler ? { DATABASE_URL: pooler.url } : {}, {
    programs,
  });
  onTestFinished(() => app.close());
  expect((await app.cli("migrate")).code).toBe(0);
  app.desk = app.caller(JSON.parse((await app.cli("keys", "create", "--role", "desk", "--json")).stdout).secret);
  return app;
}

const migrate = ({ env }) => runCli(["migrate"], env);

test.for([
  ["edge", "directly"],
  ["worker", "directly"],
  ["edge", "through PgBouncer"],
  ["worker", "through PgBouncer"],
])("it is refused while one idle %s of 0.2.0 is connected %s, and runs once that has stopped", async ([role, way]) => {
  const app = await install({ pooled: way !== "directly" });
  const running = await (role === "edge" ? app.startEdge() : app.startWorker());
  const { code, stderr } = await migrate(app);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/Nothing was changed.*0\.2\.0.*Stop every edge and worker/),
  ]);
  expect(await app.count("firmquote_migrations")).toBe(12);

  await running.stop();
  expect(await migrate(app)).toMatchObject({ code: 0, stderr: "" });
  expect(await app.cli(role)).toMatchObject({ code: 1, stderr: expect.stringContaining("newer than this program") });
});

test("processes of 0.2.0 that were frozen meanwhile serve nothing, and a cancel that they record is carried out", async () => {
  const app = await install();
  const [edge, worker] = await Promise.all([app.startEdge(), app.startWorker()]);
  const owner = await app.counterparty();
  const [taken, cancelled] = await app.quotes(owner, 2);
  for (const old of [edge, worker]) old.signal("SIGSTOP");
  expect(await migrate(app)).toMatchObject({ code: 0, stderr: "" });
  app.launch = {};
  app.edges = [];
  onTestFinished(edge.kill);
  await Promise.all([app.startEdge(), app.startWorker()]);

  for (const old of [edge, worker]) old.signal("SIGCONT");
  for (const old of [edge, worker]) await expect.poll(() => old.output).toContain("newer than this program");
  expect((await owner.get("/readyz", { edge })).status).toBe(503);
  expect(await verdict(owner.accept(taken, { edge }))).toBe("503 unavailable");
  expect((await app.desk.post(`/v1/quotes/${cancelled.id}/cancel`, undefined, { edge })).body.recorded).toBe(true);
  await expect.poll(async () => (await quoteNow(app, cancelled)).status).toBe("cancelled");
  expect(await outcomeOf(owner.accept(taken))).toBe("accepted");
  await expectCleanBooks(app);
});
