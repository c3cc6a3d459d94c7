import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { freePort } from "../../../src/dev/ports.ts";
import { startRedis } from "../../../src/dev/redis.ts";
import { until } from "./until.ts";

const PASSWORD = "cluster";

async function startNode() {
  const busPort = String(await freePort());
  const settings = {
    "cluster-enabled": "yes",
    "cluster-port": busPort,
    "cluster-node-timeout": "3000",
    "repl-diskless-sync-delay": "0",
    masterauth: PASSWORD,
  };
  const server = await startRedis({ dir: mkdtempSync(join(tmpdir(), "firmquote-redis-")), settings });
  const admin = new Redis(server.url).on("error", () => {});
  await admin.config("SET", "requirepass", PASSWORD);
  const url = Object.assign(new URL(server.url), { password: PASSWORD });
  return { server, admin, url: url.href, address: [url.hostname, url.port, busPort], id: await admin.cluster("MYID") };
}

/** A Redis in cluster mode with one shard: a primary and its replica. */
export async function startCluster() {
  const nodes = await Promise.all([startNode(), startNode()]);
  const [primary, replica] = nodes;
  await primary.admin.cluster("ADDSLOTSRANGE", 0, 16_383);
  await replica.admin.cluster("MEET", ...primary.address);
  await until("the nodes have met", () => replica.admin.cluster("REPLICATE", primary.id));
  await untilReplicating(replica);
  for (const { admin } of nodes) {
    await until("the cluster is up", async () => (await admin.cluster("INFO")).includes("cluster_state:ok"));
  }
  return {
    nodes,
    /** The other node stays up as a replica, and answers MOVED. */
    async promote(node) {
      await node.admin.cluster("FAILOVER", "TAKEOVER");
      const other = nodes.find((one) => one !== node);
      await untilReplicating(other);
    },
    /** Gives one slot of the first node, which must be the primary, to a new node. */
    async addShard() {
      const added = await startNode();
      nodes.push(added);
      await added.admin.cluster("MEET", ...primary.address);
      await until("the slot has moved", () => primary.admin.cluster("SETSLOT", 0, "NODE", added.id));
    },
    close() {
      for (const { admin } of nodes) admin.disconnect();
      return Promise.all(nodes.map(({ server }) => server.destroy()));
    },
  };
}

const untilReplicating = ({ admin }) =>
  until("the replica has caught up", async () => (await admin.info("replication")).includes("master_link_status:up"));
