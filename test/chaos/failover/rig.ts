import { join } from "node:path";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { parseRedisUrl } from "../../../src/platform/redis-url.ts";
import { PostgresPair } from "../../failover/support/postgres-pair.ts";
import { SentinelGroup } from "../../failover/support/sentinels.ts";
import { Deployment } from "../../support/deployment.ts";
import { allEnded, Slot } from "../slot.ts";

/** Two edges and two workers, on a Postgres with a synchronous standby and a Redis under Sentinel. */
export class FailoverRig {
  edges = [];
  workers = [];

  constructor(history, logDir) {
    Object.assign(this, { history, logDir });
  }

  get slots() {
    return [...this.edges, ...this.workers];
  }

  async start() {
    await allEnded([
      PostgresPair.start().then((postgres) => Object.assign(this, { postgres })),
      SentinelGroup.start().then((redis) => Object.assign(this, { redis })),
    ]);
    const { postgres, redis, history, logDir } = this;
    const env = { PUBLIC_URL: "https://quotes.example.com" };
    const deployment = await Deployment.start({
      databaseUrl: postgres.url,
      redisUrl: redis.url,
      edges: 0,
      workers: 0,
      env,
    });
    // The rig's own client must follow the Sentinels too.
    const client = new Redis({ ...parseRedisUrl(redis.url), maxRetriesPerRequest: null }).on("error", () => {});
    this.deployment = Object.defineProperty(deployment, "redis", { value: client });

    const prefix = await deployment.prefix();
    this.pendingKey = `${prefix}:pending`;
    this.queue = new Queue("accepts", { connection: client, prefix }).on("error", () => {});

    const slot = (name, launch) =>
      new Slot({ name, launch, links: { postgres, redis }, logFile: join(logDir, `${name}.log`), history });
    for (const n of [1, 2]) {
      this.edges.push(slot(`edge-${n}`, (env) => deployment.startEdge(env)));
      this.workers.push(slot(`worker-${n}`, (env) => deployment.startWorker(env)));
    }
    await allEnded(this.slots.map((slot) => slot.start()));
  }

  /** It also closes a rig that started only in part. */
  async close() {
    await Promise.all(this.slots.map((slot) => slot.kill()));
    this.deployment?.redis.disconnect();
    await Promise.all([this.postgres?.close(), this.redis?.close()]);
    await this.deployment?.close();
  }
}
