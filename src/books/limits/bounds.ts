import type { z } from "@hono/zod-openapi";
import Big from "big.js";
import { array, columnsFor, sql } from "../../platform/postgres/sql.ts";
import { reading } from "../../platform/postgres/statement.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import * as shape from "../../platform/schema/shapes.ts";

// Bounds guard against a slip of the finger. They are checked when terms are written, and never against an accept.

const none = (description: string) => ({ description: `${description} Null for no bound.` });

export const boundsShape = {
  currency: shape.terms.currency.nullable().openapi(none("The one currency in which it trades.")),
  minPrice: shape.decimal("0.9").nullable().openapi(none("The lowest price.")),
  maxPrice: shape.decimal("1.3").nullable().openapi(none("The highest price.")),
  maxQuantity: shape.decimal("1000000").nullable().openapi(none("The largest quantity of one deal.")),
  quantityStep: shape.decimal("1").nullable().openapi(none("Every quantity is a multiple of this.")),
  priceStep: shape.decimal("0.0001").nullable().openapi(none("Every price is a multiple of this.")),
};

export type Bounds = z.output<z.ZodObject<typeof boundsShape>>;

export const BOUND_COLUMNS = columnsFor<Bounds>({
  currency: "currency",
  minPrice: "min_price",
  maxPrice: "max_price",
  maxQuantity: "max_quantity",
  quantityStep: "quantity_step",
  priceStep: "price_step",
});

/** By symbol. */
export const findBounds = (symbols: string[]) =>
  reading(
    sql`select symbol, ${BOUND_COLUMNS} from instruments where symbol = any(${array("text", [...new Set(symbols)])})`,
    (rows: (Bounds & { symbol: string })[]) => new Map(rows.map((row) => [row.symbol, row])),
  );

type Written = Pick<Terms, "instrument"> &
  Partial<Pick<Terms, "currency" | "price" | "quantity">> & { minQuantity?: string | null };

export const isOnStep = (value: string, step: string | null | undefined) => !step || Big(value).mod(step).eq(0);

/** It checks the terms that are given. `path` says where they stand in the request. */
export function refuseOutOfBounds(bounds: Map<string, Bounds>, terms: Written, path = ""): void {
  const { instrument, currency, price, quantity, minQuantity } = terms;
  const { currency: only, minPrice, maxPrice, maxQuantity, quantityStep, priceStep } = bounds.get(instrument) ?? {};
  const refuse = (name: keyof Written, rule: string) =>
    new Refusal("out_of_bounds", `${path}${name} is ${terms[name]}, and must be ${rule} for ${instrument}.`);
  if (currency && only && currency !== only) throw refuse("currency", only);
  if (price && minPrice && Big(price).lt(minPrice)) throw refuse("price", `at least ${minPrice}`);
  if (price && maxPrice && Big(price).gt(maxPrice)) throw refuse("price", `at most ${maxPrice}`);
  if (quantity && maxQuantity && Big(quantity).gt(maxQuantity)) throw refuse("quantity", `at most ${maxQuantity}`);
  if (price && !isOnStep(price, priceStep)) throw refuse("price", `a multiple of ${priceStep}`);
  if (quantity && !isOnStep(quantity, quantityStep)) throw refuse("quantity", `a multiple of ${quantityStep}`);
  if (minQuantity && !isOnStep(minQuantity, quantityStep)) throw refuse("minQuantity", `a multiple of ${quantityStep}`);
}
