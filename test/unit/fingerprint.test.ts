import { z } from "@hono/zod-openapi";
import { expect, test } from "vitest";
import { NewQuoteRequest } from "../../src/books/quotes/quote.ts";
import { fingerprintOf } from "../../src/commands/fingerprint.ts";
import { defaulted, optional } from "../../src/platform/schema/fields.ts";

const terms = { instrument: "EUR/USD", side: "buy", quantity: "1000", price: "1.0825", currency: "USD" };
const quote = { counterpartyId: "acme", ...terms, ttlSeconds: 3600 };

const hex = (route, schema, sent) => fingerprintOf({ command: route, sent, body: schema.parse(sent) });

/** What format 1 stores for this quote, alone and as a batch. The upgrade test holds one for every other route. */
const RELEASED = {
  issueQuote: "87fa8ee21e648ee04b2f6477abcc943c3cac054793bf0ed4bfa2d4de5614abd7",
  issueQuotes: "7f31fe65d6f902cf9e7f7e92998ec16ca997a7b987cfc925b56f672a1e859517",
};

const later = NewQuoteRequest.extend({ venue: optional(z.string()), firm: defaulted(z.boolean(), true) });

test.each([
  ["today's fields", NewQuoteRequest],
  ["optional fields that a later release adds", later],
])("a quote has its released fingerprint with %s", (_, schema) => {
  expect(hex("issueQuote", schema, quote)).toBe(RELEASED.issueQuote);
  expect(hex("issueQuotes", z.object({ quotes: z.array(schema) }), { quotes: [quote] })).toBe(RELEASED.issueQuotes);
});

test("a later field counts once it is given", () => {
  expect(hex("issueQuote", later, { ...quote, venue: null, firm: null })).toBe(RELEASED.issueQuote);
  expect(hex("issueQuote", later, { ...quote, venue: "OTC" })).not.toBe(RELEASED.issueQuote);
  expect(hex("issueQuote", later, { ...quote, firm: false })).not.toBe(RELEASED.issueQuote);
});
