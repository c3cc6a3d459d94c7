// One process of a baseline: node serve.mjs ROLE SETTINGS. Plain JavaScript, so that no loader slows it down.
import { acceptOne, connect } from "./desk.mjs";
import { serveEdge } from "./edge.mjs";
import { openQueue, workQueue } from "./queue.mjs";

const POOL_SIZE = 4;
const CONCURRENCY = 64;

const ROLES = {
  // No queue: one call of a stored procedure per request.
  direct({ databaseUrl, port }) {
    const pool = connect(databaseUrl, POOL_SIZE);
    return serveEdge({ port, pool, accept: (intent) => acceptOne(pool, intent) });
  },

  // The textbook: a BullMQ job and a transaction per accept.
  async edge({ databaseUrl, redisUrl, port }) {
    const submit = await openQueue({ redisUrl });
    const accept = (intent) => submit(`${intent.counterparty}-${intent.token}`, intent);
    await serveEdge({ port, pool: connect(databaseUrl, 2), accept });
  },
  worker({ databaseUrl, redisUrl }) {
    const pool = connect(databaseUrl, POOL_SIZE);
    return workQueue({ redisUrl, concurrency: CONCURRENCY }, (intent) => acceptOne(pool, intent));
  },

  async service({ databaseUrl, port }) {
    const { serveRestate } = await import("../peers/restate-service.mjs");
    await serveRestate(connect(databaseUrl, POOL_SIZE), port);
  },
};

const [role, settings] = process.argv.slice(2);
process.on("disconnect", () => process.exit());
await ROLES[role](JSON.parse(settings));
process.send("ready");
