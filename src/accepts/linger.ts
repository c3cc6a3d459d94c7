import type { Worker } from "bullmq";
import type { Redis } from "ioredis";
import { corkThisTurn } from "../lib/cork.ts";

/**
 * Call this as a worker's only job ends. BullMQ's next command completes that job and takes another if there is one,
 * so this holds it back, inside Redis, until there is. The next job is then added and taken under one fsync, where
 * completing, waking and taking would each have had their own. It gives the connection: what is sent on it now is held
 * back too.
 */
export async function linger(worker: Worker, mostMs: number): Promise<Redis> {
  // BullMQ's type lists only the commands that it uses itself.
  const redis = (await worker.getBackend().client) as unknown as Redis;
  const waiting = worker.toKey("wait");
  corkThisTurn(redis.stream);
  // Moving the end of a list to where it is changes nothing, but blocks the connection while the list is empty.
  redis.blmove(waiting, waiting, "RIGHT", "RIGHT", mostMs / 1000).catch(() => {});
  return redis;
}
