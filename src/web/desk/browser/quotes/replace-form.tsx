import type { Quote } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { numberOf, requireNumber } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { legsOf, legsWords, PRICING } from "./pricing.ts";

export function ReplaceForm({ quote }: { quote: Quote }) {
  const session = useSession();
  const name = useDirectory().nameOf(quote.counterpartyId);
  const draft = useDraft(`replace ${quote.id}`, { ...PRICING, [quote.side]: quote.price, quantity: quote.quantity });
  const { values, bind } = draft;
  const quantity = numberOf(values.quantity);
  const legs = quantity ? legsOf({ ...quote, quantity }, values) : [];
  const terms = () => ({
    quantity: requireNumber(values.quantity),
    price: requireNumber(values[quote.side]),
    expiresAt: session.inSeconds(Number(values.seconds)),
  });

  return (
    <DecisionForm
      draft={draft}
      action="Replace quote"
      label={() => `Replace the quote: ${legsWords(legs, name)}`}
      send={(client, options) => client.replaceQuote(quote.id, terms(), options)}
      onDone={({ id }) => go("quotes", id)}
      onClose={() => go("quotes", quote.id)}
    >
      <div class="row">
        <NumberField label="Quantity" required {...bind("quantity")} />
        <PriceFields side={quote.side} bind={bind} />
        <LifetimeField {...bind("seconds")} />
      </div>
      <Preview {...quote} legs={legs} released={quote.reserve ? quote.notional : "0"} />
      <p class="faint">The new quote has a link of its own, which you will need to send.</p>
    </DecisionForm>
  );
}
