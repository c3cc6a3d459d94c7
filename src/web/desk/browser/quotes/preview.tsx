import type { Counterparty, Terms } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useLive } from "../state/live.ts";
import { dealWords, paymentWords } from "../text/deal.ts";
import { isolated, money } from "../text/format.ts";
import { exceeds, paymentOf, size, sum } from "../text/numbers.ts";
import { CROSSED } from "../text/refusals.ts";
import { isCrossed } from "./pricing.ts";

interface Props {
  counterpartyId: string;
  instrument: string;
  currency: string;
  legs: Terms[];
  /** A quote's life and other conditions, in words. */
  offer?: string;
  /** Credit that is freed by the same decision, as when a reserving quote is replaced. */
  released?: string;
}

/** What is about to bind the desk, in words, beside the credit that it needs. */
export function Preview({ counterpartyId, instrument, currency, legs, offer, released = "0" }: Props) {
  const { isRead, instruments, nameOf } = useDirectory();
  const name = nameOf(counterpartyId);
  const isNew = isRead && instrument !== "" && !instruments.some(({ symbol }) => symbol === instrument);
  const { data, stale } = useLive({
    inputs: counterpartyId,
    on: ["counterparty", "trade", "quote"],
    read: async (client, options) => (counterpartyId ? client.getCounterparty(counterpartyId, options) : undefined),
  });
  const free = data && currency ? freeCredit(data, currency) : undefined;
  const isShort = free && legs.some((leg) => exceeds(size(paymentOf(leg)), sum([free, released])));

  return (
    <div class="preview">
      {legs.length === 0 && <p class="faint">The terms and the total show here before anything is sent.</p>}
      {legs.map((leg) => (
        <p key={leg.side}>
          {dealWords(leg, name)}
          <strong>{paymentWords(paymentOf(leg), currency, name)}</strong>
        </p>
      ))}
      {legs.length > 0 && offer && <p>{offer}</p>}
      {isNew && <p class="warning">{isolated(instrument)} is a new symbol, with no position limit and no bounds.</p>}
      {isCrossed(legs) && <p class="warning">{CROSSED}</p>}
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
