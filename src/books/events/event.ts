import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";

export const EVENT_TYPES = [
  "quote.issued",
  "quote.cancelled",
  "quote.replaced",
  "quote.expired",
  "accept.rejected",
  "trade.booked",
  "trade.amended",
  "trade.allocated",
  "trade.cancelled",
  "trade.settled",
  "order.placed",
  "order.matched",
  "order.declined",
  "order.cancelled",
  "order.expired",
  "counterparty.changed",
  "instrument.changed",
  "halt.started",
  "halt.lifted",
] as const;

export type EventType = (typeof EVENT_TYPES)[number];

export const EventSchema = z
  .object({
    id: shape.id,
    type: z.enum(EVENT_TYPES),
    timestamp: shape.time,
    data: z.record(z.string(), z.unknown()).openapi({ description: "The subject, as it was then." }),
    actor: z.string().nullable().optional().openapi({
      description: "For the desk and ops: the id of the credential that caused it, `link`, or null for an expiry.",
    }),
  })
  .openapi("Event");

export type Event = z.output<typeof EventSchema>;
