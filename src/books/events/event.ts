import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";

/** Every type of event, under the name of the schema that its `data` has. */
const TYPES_BY_SUBJECT = {
  Quote: ["quote.issued", "quote.cancelled", "quote.replaced", "quote.declined", "quote.expired"],
  Rejected: ["accept.rejected"],
  Trade: [
    "trade.booked",
    "trade.amended",
    "trade.allocated",
    "trade.cancelled",
    "trade.settled",
    "trade.affirmed",
    "trade.disputed",
  ],
  Order: ["order.placed", "order.matched", "order.declined", "order.cancelled", "order.expired"],
  QuoteRequest: ["request.placed", "request.declined", "request.cancelled", "request.expired"],
  Prune: ["books.pruned"],
  Counterparty: ["counterparty.changed"],
  Instrument: ["instrument.changed"],
  Halt: ["halt.started", "halt.lifted"],
  Settlement: ["settlement.created"],
  Adjustment: ["position.adjusted"],
  Key: ["key.created", "key.revoked"],
  LinkSummary: ["link.created", "link.opened", "link.revoked"],
  WebhookSummary: ["webhook.created", "webhook.retried", "webhook.deleted"],
  RelaySummary: ["relay.created", "relay.changed", "relay.deleted"],
  Restore: ["books.restored"],
} as const;

export type EventType = (typeof TYPES_BY_SUBJECT)[keyof typeof TYPES_BY_SUBJECT][number];

export const EVENT_TYPES = Object.values(TYPES_BY_SUBJECT).flat() as [EventType, ...EventType[]];

/** No route answers with one, so it is described here. */
const RestoreSchema = z
  .object({ since: shape.time.openapi({ description: "Changes from this time on may be lost: reconcile from here." }) })
  .openapi("Restore", { description: "The books were restored from an earlier state." });

const eventAbout = (subject: string, types: readonly EventType[]) =>
  z
    .object({
      id: shape.id,
      type: z.enum(types),
      timestamp: shape.time,
      data: (subject === "Restore" ? RestoreSchema : shape.named(subject)).openapi({
        description: "The subject, as it was then.",
      }),
      actor: z.string().nullable().optional().openapi({
        description:
          "For the desk and ops: the id of the credential that caused it, `link` for a link from release 0.2.0 or earlier, `cli`, or null for an expiry.",
      }),
    })
    .openapi(`${subject.replace("Summary", "")}Event`);

export const EventSchema = z
  .union(Object.entries(TYPES_BY_SUBJECT).map(([subject, types]) => eventAbout(subject, types)))
  .openapi("Event", { description: "A change. Its `type` says what its `data` is." });

export type Event = z.output<typeof EventSchema>;
