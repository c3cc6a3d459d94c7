import type { Quote } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useSession } from "../state/session.ts";
import { dealWords } from "../text/deal.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Countdown } from "../ui/countdown.tsx";
import { Status } from "../ui/parts.tsx";

export const QuoteState = ({ quote }: { quote: Quote }) =>
  quote.status === "open" ? <Countdown until={quote.expiresAt} /> : <Status status={quote.status} />;

export function CancelQuote({ quote }: { quote: Quote }) {
  const name = useDirectory().nameOf(quote.counterpartyId);
  if (!useSession().can("quote") || quote.status !== "open") return null;
  return (
    <ActionButton
      form={`cancel quote ${quote.id}`}
      label={`Cancel the quote: ${dealWords(quote, name)}`}
      send={(client, options) => client.cancelQuote(quote.id, options)}
    >
      Cancel
    </ActionButton>
  );
}
