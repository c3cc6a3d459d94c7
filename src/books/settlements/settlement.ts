import { z } from "@hono/zod-openapi";
import * as shape from "../../platform/schema/shapes.ts";

export const SettlementSchema = z
  .object({
    id: shape.id,
    counterpartyId: shape.counterpartyId,
    currency: shape.terms.currency,
    tradeCount: z.int().openapi({ example: 2 }),
    net: shape.decimal("290.93").openapi({ description: "Above zero, what the counterparty pays the desk." }),
    reference: z.string().nullable(),
    createdAt: shape.time,
  })
  .openapi("Settlement");

export type Settlement = z.output<typeof SettlementSchema>;

export interface NewSettlement extends Pick<Settlement, "counterpartyId" | "currency" | "reference"> {
  trades: { id: string; version: number }[];
}
