import { z } from "@hono/zod-openapi";
import type { Caller } from "../../access/caller.ts";
import { eventOf, recordEvent } from "../../books/events/append.ts";
import type { EventType } from "../../books/events/event.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { type Relay, RelaySchema } from "./relay.ts";

export const RelaySummarySchema = z
  .object(RelaySchema.shape)
  .omit({ url: true })
  .openapi("RelaySummary", { description: "A relay, without its URL or its secret." });

/** Adds the event of a change, and passes the relay on. The schema drops the secret, if the relay came with it. */
export async function recorded<R extends Relay>(
  tx: Transaction,
  type: Extract<EventType, `relay.${string}`>,
  relay: R,
  { credentialId }: Caller,
): Promise<R> {
  await recordEvent(tx, eventOf(type, RelaySummarySchema.parse(relay), credentialId));
  return relay;
}
