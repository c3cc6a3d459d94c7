import type { CallOptions, Firmquote, Outcome, Quote } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { MAX_ROWS, merged } from "../state/list.ts";
import { take, useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dealWords, paymentWords } from "../text/deal.ts";
import { isolated } from "../text/format.ts";
import { paymentOf } from "../text/numbers.ts";
import { REJECTIONS } from "../text/refusals.ts";
import { Card } from "../ui/card.tsx";
import { Notice } from "../ui/notice.tsx";
import { AcceptLink, RevokeQuoteLinks } from "./link.tsx";
import { CancelQuote, QuoteState } from "./parts.tsx";
import { conditionWords } from "./pricing.ts";
import { ReplaceForm } from "./replace-form.tsx";

/** One quote, with the others of its group that the same link shows: how to send it, and how it ended. */
export function QuotePanel({ id, replacing }: { id: string; replacing: boolean }) {
  const session = useSession();
  const live = useLive({
    inputs: id,
    on: ["quote", "trade", "accept"],
    everyMs: 3000,
    read: (client, options) => readStory(client, id, options),
  });
  const { quote, group = [], outcomes = [] } = live.data ?? {};
  const open = [quote, ...group].find((quote) => quote?.status === "open");
  return (
    <Card title="Quote" live={live} onClose={() => go("quotes")}>
      {outcomes.map((outcome) => (
        <AcceptOutcome key={outcome.quoteId} outcome={outcome} />
      ))}
      {group.map((quote) => (
        <Leg key={quote.id} quote={quote} />
      ))}
      {quote && replacing && <ReplaceForm quote={quote} group={group} />}
      {open && !replacing && session.can("links") && <AcceptLink key={open.id} quoteId={open.id} />}
      {quote && !replacing && (session.can("links") || session.can("admin")) && (
        <RevokeQuoteLinks key={quote.id} quote={quote} />
      )}
    </Card>
  );
}

async function readStory(client: Firmquote, id: string, options: CallOptions) {
  const quote = await client.getQuote(id, options);
  const { groupId, counterpartyId } = quote;
  const filter = groupId && ({ groupId, counterpartyId, order: "desc", limit: MAX_ROWS } as const);
  const siblings = filter ? await take(MAX_ROWS, client.listQuotes(filter, options)) : [];
  const group = merged(
    [quote],
    siblings.filter(({ status }) => status !== "replaced"),
  );
  const decided = group.filter(({ status }) => status === "accepted" || status === "rejected");
  const accepts = await Promise.all(decided.map(({ id }) => client.getAccept(id, options)));
  return { quote, group, outcomes: accepts.filter((accept) => "decidedAt" in accept) };
}

function Leg({ quote }: { quote: Quote }) {
  const name = useDirectory().nameOf(quote.counterpartyId);
  const canReplace = useSession().can("quote") && quote.status === "open";
  const notes = [
    paymentWords(paymentOf(quote), quote.currency, name),
    ...conditionWords(quote),
    quote.declineReason && `declined: ${isolated(quote.declineReason)}`,
  ];
  return (
    <div class="leg">
      <p>
        <strong>{dealWords(quote, name)}</strong>
        <span class="faint">{notes.filter(Boolean).join(" · ")}</span>
      </p>
      <div class="buttons">
        <QuoteState quote={quote} />
        {quote.replacedBy && <a href={hrefOf("quotes", quote.replacedBy)}>See the new quote</a>}
        {canReplace && (
          <a class="button small" href={hrefOf("quotes", quote.id, "replace")}>
            Replace
          </a>
        )}
        <CancelQuote quote={quote} />
      </div>
    </div>
  );
}

function AcceptOutcome({ outcome }: { outcome: Outcome }) {
  const { nameOf } = useDirectory();
  if (outcome.status === "rejected") {
    return (
      <Notice tone="bad" title="No trade.">
        An accept was rejected, because {REJECTIONS[outcome.reason]}.
      </Notice>
    );
  }
  const { trade } = outcome;
  return (
    <Notice tone="good" title="Traded." actions={<a href={hrefOf("trades", trade.id)}>See the trade</a>}>
      {dealWords(trade, nameOf(trade.counterpartyId))}.
    </Notice>
  );
}
