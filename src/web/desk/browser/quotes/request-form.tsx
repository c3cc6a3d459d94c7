import type { QuoteRequest } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox } from "../ui/fields.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { issue, legsOf, legsWords, PRICING } from "./pricing.ts";

export function RequestForm({ request }: { request: QuoteRequest }) {
  const session = useSession();
  const name = useDirectory().nameOf(request.counterpartyId);
  const draft = useDraft(`answer ${request.id}`, { ...PRICING, seconds: "60" });
  const { seconds, reserve } = draft.values;
  const legs = legsOf(request, draft.values);
  const quotes = () =>
    legs.map((leg) => ({ ...leg, requestId: request.id, reserve, expiresAt: session.inSeconds(Number(seconds)) }));

  return (
    <DecisionForm
      draft={draft}
      action="Send quote"
      focus
      label={() => `Quote: ${legsWords(legs, name)}`}
      send={(client, options) => issue(client, quotes(), options)}
      onDone={() => go("quotes")}
      onClose={() => go("quotes")}
    >
      <div class="row">
        <PriceFields side={request.side} bind={draft.bind} />
        <LifetimeField {...draft.bind("seconds")} />
      </div>
      <Checkbox label="Reserve credit and position" {...draft.bind("reserve")} />
      <Preview {...request} legs={legs} />
    </DecisionForm>
  );
}
