import { z } from "@hono/zod-openapi";
import { type JWK, SignJWT } from "jose";
import { QuoteSchema } from "../quotes/quote.ts";
import { TradeSchema, TradeSummarySchema } from "../trades/trade.ts";

export const ReceiptPayloadSchema = z
  .object({
    iss: z.string().openapi({ description: "The desk's URL.", example: "https://desk.example" }),
    iat: z.int().openapi({ description: "When it was signed, in seconds since 1970.", example: 1896082200 }),
    deskName: z.string().openapi({ example: "Northern Metals" }),
    counterpartyName: z.string().openapi({ example: "Acme Metals" }),
    trade: z.union([TradeSchema, TradeSummarySchema]).openapi({ description: "A link to a quote gets the summary." }),
    quote: z.union([QuoteSchema, z.null()]).openapi({ description: "As it was offered, with no token." }),
  })
  .openapi("ReceiptPayload", { description: "What a receipt says." });

export type ReceiptPayload = z.output<typeof ReceiptPayloadSchema>;

export const signReceipt = (payload: Omit<ReceiptPayload, "iat">, key: JWK): Promise<string> =>
  new SignJWT(payload).setProtectedHeader({ alg: "EdDSA", kid: key.kid }).setIssuedAt().sign(key);
