import { z } from "@hono/zod-openapi";
import { roundToMinorUnit } from "../../platform/currency.ts";
import type { Decimal } from "../../platform/decimal.ts";
import * as shape from "../../platform/schema/shapes.ts";

export const AMOUNT = "What to pay: `net`, rounded half away from zero to the minor unit of a currency in ISO 4217.";

export const SettlementSchema = z
  .object({
    id: shape.id,
    counterpartyId: shape.counterpartyId,
    currency: shape.terms.currency,
    tradeCount: z.int().openapi({ example: 2 }),
    net: shape.decimal("290.93").openapi({ description: "Above zero, what the counterparty pays the desk." }),
    reference: z.string().nullable(),
    createdAt: shape.time,
    amount: shape
      .decimal("290.93")
      .optional()
      .openapi({
        description: `${AMOUNT} Events and repeated answers from release 0.2.0 lack it.`,
      }),
  })
  .openapi("Settlement");

export type Settlement = z.output<typeof SettlementSchema>;

export const withAmount = <Sum extends { net: Decimal; currency: string }>(sum: Sum) => ({
  ...sum,
  amount: roundToMinorUnit(sum.net, sum.currency),
});

export interface NewSettlement extends Pick<Settlement, "counterpartyId" | "currency" | "reference"> {
  trades: { id: string; version: number }[];
}
