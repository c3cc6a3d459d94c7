import type { Quote, Side, Terms } from "../../../../client/index.ts";
import { priceOf } from "../prices/terms.ts";
import type { Send } from "../state/decisions.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import type { ItemResult } from "../state/shortfall.ts";
import { nextAsOf } from "../state/ticks.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { sentences } from "../text/format.ts";
import { asTyped, exceeds, numberOf } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { isCrossed, legsWords, lifeOf, offerWords } from "./pricing.ts";

type Values = Record<Side | "seconds" | "quantity" | `${Side} quantity`, string>;
type Answer = Quote | { results: ItemResult[] };

/** Moves a quote, and in the same call its other side: moved one by one, the old side could trade in between. */
export function ReplaceForm({ quote, group }: { quote: Quote; group: Quote[] }) {
  const session = useSession();
  const name = useDirectory().nameOf(quote.counterpartyId);
  const sides = withOtherSide(quote, group);
  const hasOneQuantity = sides.every(({ quantity }) => quantity === quote.quantity);
  const quantityField = (side: Side) => (hasOneQuantity ? "quantity" : (`${side} quantity` as const));
  const life = lifeOf(quote);
  const stored = sides.flatMap(({ side, price, quantity }) => [
    [side, asTyped(price)],
    [quantityField(side), asTyped(quantity)],
  ]);
  const draft = useDraft<Values>(`replace ${quote.id}`, { ...Object.fromEntries(stored), seconds: String(life) });
  const { values, bind } = draft;
  const legs = sides.flatMap((old) => {
    const [price, quantity] = [numberOf(values[old.side]), numberOf(values[quantityField(old.side)])];
    return price && quantity ? { ...old, price, quantity } : [];
  });
  const offer = offerWords(values.seconds, quote);
  const isTwoWay = sides.length > 1;
  // A tick names no quote, so nothing else would stop it from undoing a later tick.
  const isOvertaken = quote.asOf !== null && quote.status !== "open";

  const send: Send<Answer> = async (client, options) => {
    const ttlSeconds = Number(values.seconds);
    if (quote.asOf) {
      const asOf = nextAsOf(session.client, [quote.asOf]);
      return client.postTicks([{ asOf, ttlSeconds, prices: [priceOf(quote, legs)] }], options);
    }
    const expiresAt = session.inSeconds(ttlSeconds);
    const changesOf = ({ price, quantity }: Terms) => ({ price, quantity, expiresAt });
    const [only] = legs;
    if (only && !isTwoWay) return client.replaceQuote(quote.id, changesOf(only), options);
    const replacements = legs.map((leg) => ({ id: leg.id, ...changesOf(leg) }));
    return { results: await client.replaceQuotes(replacements, options) };
  };

  return (
    <DecisionForm
      draft={draft}
      action="Replace quote"
      ready={!isCrossed(legs) && !isOvertaken}
      label={() => sentences(`Replace the quote: ${legsWords(legs, name)}`, offer)}
      send={send}
      onDone={(answer) => go("quotes", newQuoteOf(answer)?.id ?? quote.id)}
      onClose={() => go("quotes", quote.id)}
    >
      <div class="filters">
        {hasOneQuantity && <NumberField label="Quantity" required {...bind("quantity")} />}
        {!hasOneQuantity &&
          sides.map(({ side }) => (
            <NumberField key={side} label={`${DESK_SIDE[side]} quantity`} required {...bind(quantityField(side))} />
          ))}
        <PriceFields side={isTwoWay ? null : quote.side} bind={bind} />
        <LifetimeField own={life} {...bind("seconds")} />
      </div>
      <Preview {...quote} legs={legs} offer={offer} released={mostReserved(sides)} />
      {isOvertaken ? (
        <p class="warning">
          This quote has ended. Move its price under <a href="#prices">Prices</a>.
        </p>
      ) : (
        <p class="faint">
          {isTwoWay && "Both sides move in one step. "}A link that you have sent shows the new quote. If it is refused,
          as for a limit, the old quote is cancelled all the same.
        </p>
      )}
    </DecisionForm>
  );
}

/** The bid comes first. A group with more on offer in that instrument is no two-way price, and moves quote by quote. */
function withOtherSide(quote: Quote, group: Quote[]): Quote[] {
  const [other, ...more] = group.filter(
    ({ id, status, instrument, currency }) =>
      id !== quote.id && status === "open" && instrument === quote.instrument && currency === quote.currency,
  );
  if (!other || more.length > 0 || other.side === quote.side || quote.status !== "open") return [quote];
  return quote.side === "sell" ? [quote, other] : [other, quote];
}

/** Only one side can trade, so a group holds the credit of its larger side. */
const mostReserved = (sides: Quote[]) =>
  sides.reduce((most, { reserve, notional }) => (reserve && exceeds(notional, most) ? notional : most), "0");

function newQuoteOf(answer: Answer): Quote | undefined {
  if (!("results" in answer)) return answer;
  return answer.results.flatMap((it) => ("id" in it ? it : "bid" in it ? (it.bid ?? it.offer ?? []) : []))[0];
}
