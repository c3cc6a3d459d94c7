import type { Order } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { asTyped, requireNumber } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Preview } from "./preview.tsx";
import { PriceFields } from "./price-fields.tsx";
import { legsOf, legsWords, PRICING } from "./pricing.ts";

export function MatchForm({ order }: { order: Order }) {
  const name = useDirectory().nameOf(order.counterpartyId);
  const draft = useDraft(`match ${order.id}`, { ...PRICING, [order.side]: asTyped(order.price) });
  const legs = legsOf(order, draft.values);
  const price = () => requireNumber(draft.values[order.side]);

  return (
    <DecisionForm
      draft={draft}
      action="Match order"
      focus
      label={() => `Match the order: ${legsWords(legs, name)}`}
      send={(client, options) => client.matchOrder(order.id, { price: price() }, options)}
      onDone={() => go("quotes")}
      onClose={() => go("quotes")}
    >
      <div class="row">
        <PriceFields side={order.side} bind={draft.bind} />
        <p class="faint">
          This books a trade at once, at the order's price or one that is better for the counterparty.
        </p>
      </div>
      <Preview {...order} legs={legs} />
    </DecisionForm>
  );
}
