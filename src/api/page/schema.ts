import { z } from "@hono/zod-openapi";
import { REASONS } from "../../arrival/accepts/outcome.ts";
import { QuoteSchema } from "../../books/quotes/quote.ts";
import { BalanceSchema } from "../../books/settlements/balances.ts";
import { AGREEMENTS, TradeSchema } from "../../books/trades/trade.ts";
import * as shape from "../../platform/schema/shapes.ts";

// A page is read every few seconds on a poor line, so these have only the fields that it shows.

const { counterpartyId, ...terms } = shape.terms;
const { id, status, unit, description, reference, expiresAt, groupId, minQuantity, quantityStep, asOf } =
  QuoteSchema.shape;

export const OfferSchema = z
  .object({
    id,
    status,
    ...terms,
    unit,
    description,
    reference,
    expiresAt,
    groupId,
    minQuantity,
    quantityStep,
    asOf,
    token: z.string().optional().openapi({ description: "While it is live." }),
    secret: z.string().optional().openapi({
      description: "Only for a link from release 0.2.0 or earlier: the secret under which to accept this sibling.",
    }),
  })
  .openapi("Offer", { description: "A quote, as a page shows it." });

const size = { quantity: terms.quantity, price: terms.price };

const ChangeSchema = z.object({
  agreed: z
    .object({ version: TradeSchema.shape.version, ...size })
    .nullable()
    .openapi({ description: "The terms that were last agreed, if any were." }),
  reasons: z.array(z.string()).openapi({ description: "The desk's, for its latest five changes since. Newest first." }),
  corrects: shape.id.nullable(),
  objection: z.string().nullable().openapi({ description: "The reason for a dispute." }),
});

export const PageTradeSchema = z
  .object({
    id,
    version: TradeSchema.shape.version,
    status: TradeSchema.shape.status,
    agreement: z.enum(AGREEMENTS),
    quoteId: TradeSchema.shape.quoteId,
    groupId,
    ...terms,
    unit,
    reference,
    bookedAt: shape.time,
    updatedAt: shape.time,
    offered: terms.quantity.nullable().openapi({ description: "Its quote's quantity." }),
    booked: z.object(size).openapi({ description: "Its first terms." }),
    change: ChangeSchema.optional().openapi({ description: "While it is not agreed." }),
  })
  .openapi("PageTrade");

export const PageSchema = z
  .object({
    counterpartyId,
    account: z.string().openapi({ description: "The counterparty's name.", example: "Acme Metals" }),
    standing: z.boolean(),
    quoteId: shape.id.nullable().openapi({ description: "The link's quote, or its latest successor." }),
    offers: z.array(OfferSchema).openapi({
      description:
        "The live quotes that the link reaches, and those that `quoteId` and `tapped` name. They are read first.",
    }),
    incomplete: z
      .boolean()
      .openapi({ description: "Whether instruments are left out, because too many quotes are live." }),
    pending: z.array(z.object({ quoteId: shape.id, quantity: terms.quantity.nullable() })).openapi({
      description:
        "The undecided accepts of those quotes, earliest first. They are read next. A null quantity is not known.",
    }),
    rejections: z.array(z.object({ offer: OfferSchema, reason: z.enum(REASONS), decidedAt: shape.time })).openapi({
      description: "Of those quotes, and the latest of the past day. Newest first. These and the trades are read last.",
    }),
    trades: z.array(PageTradeSchema).openapi({
      description:
        "Of those quotes. A standing link also gets the latest, the latest that are unconfirmed or disputed, and the one that `trade` names. Newest first.",
    }),
    listedFrom: shape.id.nullable().openapi({ description: "No trade from this id on is left out. Null if none is." }),
    moreUnconfirmed: z.boolean().openapi({ description: "Whether older unconfirmed trades may be left out." }),
    balances: z.array(BalanceSchema).openapi({ description: "For a standing link." }),
  })
  .openapi("Page");

export type Page = z.output<typeof PageSchema>;
export type Offer = z.output<typeof OfferSchema>;
export type PageTrade = z.output<typeof PageTradeSchema>;
