import { z } from "@hono/zod-openapi";
import { SIDES } from "./fields.ts";

// What answers are made of.

export const id = z.uuid().openapi({ example: "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04" });

export const time = z.iso.datetime().openapi({ example: "2030-01-31T09:30:00.000Z" });

export const decimal = (example: string) =>
  z
    .string()
    .regex(/^-?\d+(\.\d*[1-9])?$/)
    .openapi({ example });

export const counterpartyId = z.string().openapi({ example: "acme" });

export const metadata = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]));

/** An object that the OpenAPI document has under this name. For describing what a later layer defines. */
export const named = (name: string) =>
  z
    .custom<object>((value) => value instanceof Object)
    .openapi({ type: "object", allOf: [{ $ref: `#/components/schemas/${name}` }] });

/** What a quote, an order and a trade have in common. */
export const terms = {
  counterpartyId,
  instrument: z.string().openapi({ example: "EUR/USD" }),
  side: z.enum(SIDES).openapi({ description: "The counterparty's side." }),
  quantity: decimal("1000"),
  price: decimal("1.0825"),
  currency: z.string().openapi({ example: "USD" }),
};

export type Terms = z.output<z.ZodObject<typeof terms>>;

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({
    data: z.array(item),
    next: z.string().nullable().openapi({ description: "Pass it as `after` for the next page. Null at the end." }),
  });
