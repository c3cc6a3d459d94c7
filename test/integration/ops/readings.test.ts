import { Hono } from "hono";
import { afterAll, expect, test, vi } from "vitest";
import { healthRoutes } from "../../../src/api/health.ts";
import { readCadence } from "../../../src/ops/alarms/history.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { deploy } from "../../support/shared.ts";

// No process runs here.
const deployment = await deploy({ edges: 0, workers: 0 });
afterAll(() => deployment.close());

const onPostgres = (work) => withPostgres(deployment.databaseUrl, work);

test("a drop is unclear once the minute under way has caught up", async () => {
  await deployment.sql(`
    update activity_passes set done_until = now();
    insert into activity_minutes (starts_at, quotes, accepted)
    select minute, 60, case when minute < now() - interval '10 minutes' then 30 else 0 end
    from generate_series(date_trunc('minute', now()) - interval '16 days', now(), '1 minute') minute`);
  expect(await onPostgres(readCadence)).toMatchObject({ kind: "dropped", usual: 90 });
  await deployment.sql(
    "update activity_minutes set accepted = 9 where starts_at = (select max(starts_at) from activity_minutes)",
  );
  expect(await onPostgres(readCadence)).toEqual({ kind: "unclear" });
});

test("requests to /readyz that come together share one probe of Postgres", () =>
  onPostgres(async (postgres) => {
    const [app, query] = [new Hono(), vi.spyOn(postgres, "query")];
    healthRoutes(app, postgres, { del: async () => 0 }, (has) => has.postgres);
    const answers = await Promise.all(Array.from({ length: 50 }, () => app.request("/readyz")));
    expect(answers.map(({ status }) => status)).toEqual(Array(50).fill(200));
    expect(query).toHaveBeenCalledOnce();
  }));
