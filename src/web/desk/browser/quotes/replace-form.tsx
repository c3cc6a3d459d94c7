import type { Quote } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { sentences } from "../text/format.ts";
import { asTyped, numberOf, requireNumber } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { legsOf, legsWords, lifeOf, offerWords, PRICING } from "./pricing.ts";

export function ReplaceForm({ quote }: { quote: Quote }) {
  const session = useSession();
  const name = useDirectory().nameOf(quote.counterpartyId);
  const life = lifeOf(quote);
  const draft = useDraft(`replace ${quote.id}`, {
    ...PRICING,
    [quote.side]: asTyped(quote.price),
    quantity: asTyped(quote.quantity),
    seconds: String(life),
  });
  const { values, bind } = draft;
  const quantity = numberOf(values.quantity);
  const legs = quantity ? legsOf({ ...quote, quantity }, values) : [];
  const offer = offerWords(values.seconds, quote);
  const terms = () => ({
    quantity: requireNumber(values.quantity),
    price: requireNumber(values[quote.side]),
    expiresAt: session.inSeconds(Number(values.seconds)),
  });

  return (
    <DecisionForm
      draft={draft}
      action="Replace quote"
      label={() => sentences(`Replace the quote: ${legsWords(legs, name)}`, offer)}
      send={(client, options) => client.replaceQuote(quote.id, terms(), options)}
      onDone={({ id }) => go("quotes", id)}
      onClose={() => go("quotes", quote.id)}
    >
      <div class="row">
        <NumberField label="Quantity" required {...bind("quantity")} />
        <PriceFields side={quote.side} bind={bind} />
        <LifetimeField own={life} {...bind("seconds")} />
      </div>
      <Preview {...quote} legs={legs} offer={offer} released={quote.reserve ? quote.notional : "0"} />
      <p class="faint">
        A link that you have sent shows the new quote. If it is refused, as for a limit, the old quote is cancelled all
        the same.
      </p>
    </DecisionForm>
  );
}
