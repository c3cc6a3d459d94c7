import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { Deployment } from "../support/deployment.ts";
import { startProxy } from "../support/proxy.ts";
import { startStores } from "../support/stores.ts";
import { allEnded, Slot } from "./slot.ts";

/** Two edges and two workers on private stores, with a proxy between each process and each store. */
export class Rig {
  edges = [];
  workers = [];

  constructor(history, logDir) {
    Object.assign(this, { history, logDir });
  }

  get slots() {
    return [...this.edges, ...this.workers];
  }

  async start() {
    // A short log keeps Redis's many restarts short.
    this.stores = await startStores({ redisSettings: { "auto-aof-rewrite-min-size": "16mb" } });
    const { postgres, redis, redisDir } = this.stores;
    this.deployment = await Deployment.start({
      databaseUrl: postgres.url,
      redisUrl: redis.url,
      edges: 0,
      workers: 0,
      // Both edges must make the same links. Nothing is sent there: clients take only the secret from one.
      env: { PUBLIC_URL: "https://quotes.example.com" },
    });
    const [{ data_directory: dataDir }] = await this.deployment.sql("show data_directory");
    this.serverLogs = { postgres: join(dataDir, "../server.log"), redis: join(redisDir, "server.log") };

    const prefix = await this.deployment.prefix();
    /** The Redis hash of undecided accepts, by quote id. */
    this.pendingKey = `${prefix}:pending`;
    this.queue = new Queue("accepts", { connection: this.deployment.redis, prefix }).on("error", () => {});

    for (const n of [1, 2]) {
      this.edges.push(await this.#slot(`edge-${n}`, (...args) => this.deployment.startEdge(...args)));
      this.workers.push(await this.#slot(`worker-${n}`, (...args) => this.deployment.startWorker(...args)));
    }
    await allEnded(this.slots.map((slot) => slot.start()));
  }

  /** It also closes a rig that started only in part. */
  async close() {
    await Promise.all(this.slots.map((slot) => slot.kill()));
    await Promise.all(this.slots.flatMap(({ links }) => [links.postgres.close(), links.redis.close()]));
    for (const [name, file] of Object.entries(this.serverLogs ?? {})) {
      copyFileSync(file, join(this.logDir, `${name}.log`));
    }
    await this.stores?.close();
    await this.deployment?.close();
  }

  async #slot(name, launch) {
    const { postgres, redis } = this.stores;
    const links = { postgres: await startProxy(postgres.url), redis: await startProxy(redis.url) };
    return new Slot({ name, launch, links, logFile: join(this.logDir, `${name}.log`), history: this.history });
  }
}
