import type { Counterparty, Terms } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useLive } from "../state/live.ts";
import { dealWords, paymentWords } from "../text/deal.ts";
import { money } from "../text/format.ts";
import { exceeds, paymentOf, size, sum } from "../text/numbers.ts";

interface Props {
  counterpartyId: string;
  currency: string;
  legs: Terms[];
  /** Credit that is freed by the same decision, as when a reserving quote is replaced. */
  released?: string;
}

/** What is about to bind the desk, in words, beside the credit that it needs. */
export function Preview({ counterpartyId, currency, legs, released = "0" }: Props) {
  const name = useDirectory().nameOf(counterpartyId);
  const { data, stale } = useLive({
    inputs: counterpartyId,
    on: ["counterparty", "trade", "quote"],
    read: async (client, options) => (counterpartyId ? client.getCounterparty(counterpartyId, options) : undefined),
  });
  const free = data && currency ? freeCredit(data, currency) : undefined;
  const isShort = free && legs.some((leg) => exceeds(size(paymentOf(leg)), sum([free, released])));
  const [bid, offer] = legs;

  return (
    <div class="preview">
      {legs.length === 0 && <p class="faint">The terms and the total show here before anything is sent.</p>}
      {legs.map((leg) => (
        <p key={leg.side}>
          {dealWords(leg, name)}
          <strong>{paymentWords(paymentOf(leg), currency, name)}</strong>
        </p>
      ))}
      {bid && offer && exceeds(bid.price, offer.price) && (
        <p class="warning">The prices are crossed: the desk buys for more than it sells.</p>
      )}
      {free !== undefined && (
        <p class={isShort ? "warning" : "faint"}>
          Free credit: {free === null ? "no limit" : money(free, currency)}
          {stale && " (out of date)"}
          {isShort && ". That is less than the total, so this cannot trade as things stand."}
        </p>
      )}
    </div>
  );
}

/** Null for no limit. A currency that has no limit of its own has no credit. */
const freeCredit = ({ available }: Counterparty, currency: string) => available && (available[currency] ?? "0");
