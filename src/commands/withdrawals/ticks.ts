import { hash } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { QUOTING } from "../../access/caller.ts";
import { NewPrice, nameOfPrice, type Price } from "../../books/prices/price.ts";
import { applyTick, type TickItem } from "../../books/prices/tick.ts";
import type { Deal } from "../../books/quotes/scope.ts";
import { withToken } from "../../books/quotes/token.ts";
import { BOUNDS } from "../../platform/bounds.ts";
import { assertDefined } from "../../platform/errors.ts";
import { invalid, itemErrorOf, orRefusal, Refusal } from "../../platform/refusal.ts";
import { counterpartyId, instrument, list, object, time } from "../../platform/schema/fields.ts";
import { ttlSeconds } from "../../platform/schema/lifetime.ts";
import { validate } from "../../platform/schema/validate.ts";
import type { Signer } from "../../platform/signer.ts";
import { withdrawal } from "../command.ts";

const Named = z.object({ counterpartyId, instrument });

const NO_OBJECT = invalid({ path: "prices", message: "has an item that is not an object" });

interface Item {
  /** Undefined if not even that can be read. */
  deal: Deal | undefined;
  terms: NewPrice | Refusal;
}

/** An item that cannot be read spoils no other. */
const item = z
  .unknown()
  .transform((sent): Item => {
    const terms = sent instanceof Object ? orRefusal(() => validate(NewPrice, sent)) : NO_OBJECT;
    return { deal: terms instanceof Refusal ? Named.safeParse(sent).data : terms, terms };
  })
  .openapi({ allOf: [{ $ref: "#/components/schemas/NewPrice" }] });

const TickRequest = object({
  asOf: time.openapi({ description: "When the desk made these prices. It orders ticks, and is their key." }),
  ttlSeconds: ttlSeconds.openapi({ description: "The prices expire this long after `asOf`.", example: 10 }),
  prices: list(item, BOUNDS.batch),
});

const NAMED_TWICE = invalid({ path: "instrument", message: "is given twice for this counterparty, with other terms" });

/** One item for each price that is named. */
function distinct({ prices, ttlSeconds }: z.output<typeof TickRequest>): Map<string, TickItem> {
  const items = new Map<string, TickItem>();
  for (const { deal, terms } of prices) {
    if (!deal) continue;
    const [name, { counterpartyId, instrument }] = [nameOfPrice(deal), deal];
    const fingerprint = hash("sha256", JSON.stringify([ttlSeconds, terms]), "base64").slice(0, 22);
    const isAtOdds = (items.get(name)?.fingerprint ?? fingerprint) !== fingerprint;
    items.set(name, {
      counterpartyId,
      instrument,
      ...(isAtOdds ? { terms: NAMED_TWICE, fingerprint: "twice" } : { terms, fingerprint }),
    });
  }
  return items;
}

export const withTokens = <P extends Price>(signer: Signer, price: P) => ({
  ...price,
  bid: price.bid && withToken(signer, price.bid),
  offer: price.offer && withToken(signer, price.offer),
});

const NO_PRICE = { counterpartyId: null, instrument: null, asOf: null, bid: null, offer: null, acceptedFirst: false };

/** It has no Idempotency-Key: each price's row knows its latest tick, so nothing is stored for each call. */
export const setPrices = withdrawal(
  { name: "setPrices", ...QUOTING, body: TickRequest },
  {
    covers: ({ body: { asOf, prices } }) => ({
      counterpartyId: null,
      instrument: null,
      tick: {
        asOf: Date.parse(asOf),
        prices: [...new Set(prices.flatMap(({ deal }) => (deal ? nameOfPrice(deal) : [])))],
      },
    }),
    makesDeals: true,
    mode: "prepared",
    async run(tx, { body, arrival, signer }) {
      const applied = await applyTick(tx, { ...body, items: [...distinct(body).values()] }, arrival);
      const byName = new Map(applied.results.map((result) => [nameOfPrice(result), withTokens(signer, result)]));
      const results = body.prices.map(({ deal, terms }) =>
        deal ? assertDefined(byName.get(nameOfPrice(deal))) : { ...itemErrorOf(terms as Refusal), ...NO_PRICE },
      );
      return { results, serverTime: applied.now };
    },
  },
);
