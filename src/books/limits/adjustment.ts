import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";

export const AdjustmentSchema = z
  .object({
    id: shape.id,
    symbol: shape.terms.instrument,
    quantity: shape.decimal("-500"),
    reason: z.string().openapi({ example: "Hedged on the exchange" }),
    position: shape.decimal("-1000").openapi({ description: "After the adjustment." }),
    createdAt: shape.time,
  })
  .openapi("Adjustment");

export type Adjustment = z.output<typeof AdjustmentSchema>;
