import { expect, test } from "vitest";
import { Postgres } from "../../src/platform/postgres/pool.ts";
import { sql } from "../../src/platform/postgres/sql.ts";
import { ok } from "../support/caller.ts";
import { expectCleanBooks, outcomeOf, times } from "../support/helpers.ts";
import { AS_SHIPPED, deploy, newDatabase } from "../support/shared.ts";
import { stopAll } from "./support/expectations.ts";
import { startPgBouncer } from "./support/pgbouncer.ts";

test("behind PgBouncer in transaction mode, no call fails and the commands work", async ({ onTestFinished }) => {
  const databaseUrl = await newDatabase();
  const pooler = await startPgBouncer(databaseUrl);
  onTestFinished(() => pooler.destroy());
  const app = await deploy({ ...AS_SHIPPED, databaseUrl, edges: 2, workers: 2, env: { DATABASE_URL: pooler.url } });
  onTestFinished(() => app.close());

  await times(8, async (n) => {
    const [owner, edge] = [await app.counterparty(), app.edges[n % 2]];
    for (let round = 0; round < 10; round++) {
      const [taken, cancelled] = await app.quotes(owner, 2);
      await ok(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`, undefined, { edge }));
      const answers = await times(3, () => owner.accept(taken, { edge }));
      expect(answers.map(({ status, text }) => [status, text])).toEqual(answers.map(() => [200, answers[0].text]));
      expect(await outcomeOf(owner.accept(cancelled, { edge }))).toBe("cancelled");
    }
    expect((await ok(owner.get("/v1/trades", { edge }))).data).toHaveLength(10);
  });
  await expectCleanBooks(app);
  for (const command of ["migrate", "doctor"]) expect(await app.cli(command)).toMatchObject({ code: 0 });
  // No background loop met a lost statement either.
  for (const { output } of [...app.edges, ...app.workers]) expect(output).not.toContain("prepared statement");

  // The pooler keeps its sessions when the processes have gone.
  expect((await app.cli("restored")).code).toBe(1);
  await stopAll(app);
  expect((await app.cli("restored")).code).toBe(0);
});

test("a transaction works after a lock time-out has failed a statement that was not yet prepared", async (t) => {
  const databaseUrl = await newDatabase("template0");
  const pooler = await startPgBouncer(databaseUrl);
  const holder = new Postgres(databaseUrl);
  const pooled = new Postgres(pooler.url, { connections: 1 });
  t.onTestFinished(() => Promise.all([holder.close(), pooled.close()]).then(() => pooler.destroy()));
  const lock = sql`select pg_advisory_xact_lock(1)`;
  const lockAndRead = () =>
    pooled.transaction((tx) => tx.commit(lock, sql`select 1 as one`), "prepared", { lockWaitMs: 10 });

  await holder.transaction(async (tx) => {
    await tx.query(lock);
    for (let i = 0; i < 3; i++) await expect(lockAndRead()).rejects.toThrow("lock timeout");
  });
  for (let i = 0; i < 3; i++) expect((await lockAndRead())[1]).toEqual([{ one: 1 }]);
});
