import type { Queue } from "bullmq";
import { z } from "zod";
import { BOUNDS } from "../../platform/bounds.ts";
import { UUID } from "../../platform/ids.ts";
import { type Keyspace, openQueue } from "../../platform/redis.ts";

export const ACCEPT_QUEUE = "accepts";

/** A job only wakes a worker. What it names is there for people who read Bull Board. */
export const AcceptJob = z.object({
  accepts: z
    .array(z.object({ quoteId: z.string().regex(UUID, "must be a quote's id"), counterpartyId: z.string().optional() }))
    .min(1)
    .max(BOUNDS.batch),
});

export type AcceptJob = z.output<typeof AcceptJob>;
export type AcceptQueue = Queue<AcceptJob>;

/** The name of the job that stands in the failed list for one accept that cannot be applied. */
export const STUCK = "stuck accept";

export const stuckJobId = (quoteId: string) => `stuck-${quoteId}`;

export const openAcceptQueue = (keyspace: Keyspace): AcceptQueue =>
  openQueue<AcceptJob>(ACCEPT_QUEUE, keyspace, { removeOnComplete: 100, removeOnFail: 1000, stackTraceLimit: 1 });

export function jobName({ accepts }: AcceptJob): string {
  const owners = new Set(accepts.map((accept) => accept.counterpartyId));
  const from = owners.size === 1 ? accepts[0]?.counterpartyId : `${owners.size} counterparties`;
  return `${accepts.length} from ${from}`;
}
