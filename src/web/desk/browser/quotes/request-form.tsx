import type { QuoteRequest } from "../../../../client/index.ts";
import { useServerTime } from "../state/clock.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { standingQuotes } from "../state/pulse.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dealWords } from "../text/deal.ts";
import { sentences } from "../text/format.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { CancelQuote } from "./parts.tsx";
import { Preview } from "./preview.tsx";
import { LifetimeField, PriceFields } from "./price-fields.tsx";
import { issue, legsOf, legsWords, offerWords, PRICING } from "./pricing.ts";

export function RequestForm({ request }: { request: QuoteRequest }) {
  const session = useSession();
  const name = useDirectory().nameOf(request.counterpartyId);
  const draft = useDraft(`answer ${request.id}`, { ...PRICING, seconds: "60" });
  const { seconds, reserve } = draft.values;
  const legs = legsOf(request, draft.values);
  const offer = offerWords(seconds, { reserve });
  const standing = standingQuotes(request, useServerTime());
  const quotes = () =>
    legs.map((leg) => ({ ...leg, requestId: request.id, reserve, expiresAt: session.inSeconds(Number(seconds)) }));

  return (
    <DecisionForm
      draft={draft}
      action="Send quote"
      focus
      ready={standing.length === 0}
      label={() => sentences(`Quote: ${legsWords(legs, name)}`, offer)}
      send={(client, options) => issue(client, quotes(), { ...options, unlessQuoted: true })}
      onDone={() => go("quotes")}
      onClose={() => go("quotes")}
    >
      <div class="row">
        <PriceFields side={request.side} bind={draft.bind} />
        <LifetimeField {...draft.bind("seconds")} />
      </div>
      <Checkbox label="Reserve credit and position" {...draft.bind("reserve")} />
      <Preview {...request} legs={legs} offer={offer} />
      {standing.map((quote) => (
        <Notice key={quote.id} tone="doubtful" title="Already quoted." actions={<CancelQuote quote={quote} />}>
          {dealWords(quote, name)}. To send your price instead, cancel this one.
        </Notice>
      ))}
    </DecisionForm>
  );
}
