import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";
import { TradeSchema } from "../trades/trade.ts";

export const ORDER_STATUSES = ["pending", "matched", "declined", "cancelled", "expired"] as const;

export const OrderSchema = z
  .object({
    id: shape.id,
    status: z.enum(ORDER_STATUSES),
    ...shape.terms,
    reference: z.string().nullable(),
    metadata: shape.metadata.nullable(),
    createdAt: shape.time,
    expiresAt: shape.time,
    trade: z.union([TradeSchema, z.null()]).openapi({ description: "Once it is matched." }),
  })
  .openapi("Order");

export type Order = z.output<typeof OrderSchema>;
