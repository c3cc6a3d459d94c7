import { afterAll, expect, test } from "vitest";
import { deployForFile } from "../support/helpers.ts";
import { AS_SHIPPED } from "../support/shared.ts";
import { startCluster } from "./support/cluster.ts";
import { expectNeverRewound, expectTrading, startAll, stopAll } from "./support/expectations.ts";

const cluster = await startCluster();
afterAll(cluster.close);
const [named, other] = cluster.nodes;
const app = await deployForFile({ ...AS_SHIPPED, redisUrl: named.url });
const acme = await app.counterparty();

test("when the node that REDIS_URL names becomes a replica, trading goes on at the new primary", async () => {
  await app.trade(acme);
  await cluster.promote(other);
  await expectTrading(app, acme);
  expectNeverRewound(app);
  expect((await app.ops.get("/v1/alarms")).text).not.toContain("internal_errors");
});

test("processes start on a replica's address, and go back to it when that node is the primary again", async () => {
  await stopAll(app);
  const [doctor] = await Promise.all([app.cli("doctor"), startAll(app)]);
  expect(doctor).toMatchObject({ code: 0 });
  await app.trade(acme);

  await other.server.kill();
  await named.admin.cluster("FAILOVER", "TAKEOVER");
  await expectTrading(app, acme);
});

test("a cluster of several shards is refused at the start", async () => {
  await stopAll(app);
  await cluster.addShard();
  await expect(app.startEdge()).rejects.toThrow(/firmquote: Redis is a cluster of 2 shards\..*\n$/);
});
