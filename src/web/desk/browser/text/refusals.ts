import { type Decimal, NoAnswerError, type Problem, type Reason, RefusedError } from "../../../../client/index.ts";
import { PartlySettled, Shortfall } from "../state/shortfall.ts";
import { positionWords } from "./deal.ts";
import { amount, capitalised, isolated } from "./format.ts";
import { sum } from "./numbers.ts";

/** What the screens call the API's fields. */
const FIELDS: Record<string, string> = {
  asOf: "its time",
  counterpartyId: "the counterparty",
  counterpartyReference: "their reference",
  creditLimits: "the credit limits",
  description: "the note",
  deskReference: "our reference",
  expiresAt: "its end",
  "fillLimit.seconds": "the fill limit's seconds",
  "fillLimit.trades": "the fill limit's trades",
  maxPrice: "the highest price",
  maxQuantity: "the largest quantity",
  minPrice: "the lowest price",
  minQuantity: "the smallest quantity",
  positionLimit: "the position limit",
  priceStep: "the price step",
  quantityStep: "the quantity step",
  requestId: "the request",
};

/** The API's messages that speak to a program, and what each is to a person. */
const REWORDINGS: [RegExp, string][] = [
  [/(looks like .*?): .*/, "$1. Use that symbol, or first create this one under Instruments"],
  [/is in the past.*/, "had passed by the time that it arrived"],
  [/for this order to (buy|sell)/, "to match this order"],
  [/^names no \w+/, "is not known"],
];

export const CROSSED = "The prices are crossed: the desk buys for more than it sells.";

/** A replace cancels its old quote, whatever stops the new one. "The quote is cancelled" means that it was already. */
const hasCancelled = ({ quote, detail }: Fault) => quote?.status === "cancelled" && !detail.startsWith("The quote is");

export function refusalTitle(error: unknown): string {
  if (error instanceof Shortfall) return error.done > 0 ? "Partly done." : "No new quote.";
  if (error instanceof PartlySettled && error.settled > 0) return "Partly done.";
  return error instanceof RefusedError && hasCancelled(error.problem) ? "No new quote." : "Not done.";
}

/** Why something was not done, for a person who has never read the API's reference. */
export function refusalWords(error: unknown): string {
  if (error instanceof RefusedError) return faultWords(error.problem);
  if (error instanceof Shortfall) return shortfallWords(error);
  if (error instanceof NoAnswerError) return "firmquote does not answer.";
  return error instanceof Error ? error.message : String(error);
}

function faultWords(fault: Fault): string {
  const why = problemWords(fault);
  return hasCancelled(fault) ? `${why} The old quote is cancelled. To offer a price again, issue a new quote.` : why;
}

const MAX_REASONS = 3;

function shortfallWords({ refused, superseded, count }: Shortfall): string {
  const share = (part: number) =>
    count === 1 ? "It was" : `${amount(String(part))} of ${amount(String(count))} ${part === 1 ? "was" : "were"}`;
  return [
    refused.length > 0 && `${share(refused.length)} refused.`,
    ...[...new Set(refused.map(faultWords))].slice(0, MAX_REASONS),
    refused.some((item) => "bid" in item) && "A refusal pulls the old price.",
    superseded > 0 && `${share(superseded)} overtaken by a later price, a pull or a halt.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** A refusal of a call, or of one item in it. */
export type Fault = Pick<
  Problem,
  "code" | "detail" | "errors" | "trades" | "quote" | "counterparty" | "trade" | "usage"
>;

export function problemWords(problem: Fault): string {
  const { code, detail, errors, trades, quote, counterparty, usage } = problem;
  if (trades) return "Some of these trades have changed since they were read, so none was settled. Check the new sum.";
  switch (code) {
    case "version_conflict":
      return conflictWords(problem);
    case "credit_limit":
      return `The counterparty does not have enough free credit for this.${usageWords(usage, amount)}`;
    case "position_limit":
      return `This would take the desk's position past its limit.${usageWords(usage, (size) => positionWords(size).toLowerCase())}`;
    case "crossed":
      return CROSSED;
    case "halted":
      return "Trading is halted for this counterparty or instrument.";
    case "expired":
      return "The new quote's end had passed by the time that it arrived.";
    case "unauthorized":
      return "Your key has been revoked.";
    case "forbidden":
      return "Your key is not allowed to do this.";
    case "wrong_state":
      if (detail.includes("carried out late")) return "It was held up for too long, so it only withdrew the old price.";
      if (quote?.status === "accepted") return "The counterparty accepted first, so the quote has traded.";
      if (quote?.status === "closing") return "The quote is closing: an accept that came first may still trade.";
      if (quote?.status === "replaced") return "The quote had been replaced, and its replacement may still trade.";
      if (quote?.status === "open") return "Someone else quoted this request first.";
      return counterparty?.suspended ? `${isolated(counterparty.name)} is suspended.` : detail;
    case "out_of_bounds":
      return capitalised(detail.replace(/^\S+/, fieldWords));
    case "invalid_request":
      return errors?.map(errorWords).join(" ") ?? detail;
    default:
      return detail;
  }
}

function usageWords(usage: Fault["usage"], words: (used: Decimal) => string): string {
  if (!usage) return "";
  const { limit, used, change } = usage;
  return ` The limit is ${amount(limit)}. With what is reserved, its use would go from ${words(used)} to ${words(sum([used, change]))}.`;
}

function conflictWords({ detail, trade, counterparty, instrument }: Fault & Pick<Problem, "instrument">): string {
  if (trade) {
    return `Someone changed this trade meanwhile. It is now at version ${trade.version}: ${amount(trade.quantity)} at ${amount(trade.price)}. Check what you typed against that, and send it again.`;
  }
  const name = counterparty?.name ?? instrument?.symbol;
  if (name === undefined) return detail;
  if (detail.includes("exists already")) {
    return counterparty
      ? `${isolated(name)} already has the id ${counterparty.id}.`
      : `There is already an instrument ${name}.`;
  }
  return `Someone changed ${isolated(name)} meanwhile, and that change stands. Check yours against it, and send it again.`;
}

function errorWords({ path, message }: { path: string; message: string }): string {
  const reworded = REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
  return `${capitalised(fieldWords(path))} ${reworded.replace(/\b[a-z]+[A-Z]\w+/g, (name) => FIELDS[name] ?? name)}.`;
}

function fieldWords(path: string): string {
  const name = path.replace(/^quotes\.\d+\./, "");
  const [field = "", item, part] = name.split(".");
  if (item === undefined || name in FIELDS) return FIELDS[name] ?? `the ${name}`;
  if (field === "bid" || field === "offer") return `${fieldWords(item)} of the ${field}`;
  return field === "creditLimits"
    ? `the limit or currency “${item}”`
    : `the ${part ?? field} in line ${Number(item) + 1}`;
}

/** Why an accept made no trade. */
export const REJECTIONS: Record<Reason, string> = {
  expired: "it came after the quote had expired",
  timed_out: "it could not be decided in time",
  cancelled: "the quote had been cancelled",
  replaced: "the quote had been replaced",
  declined: "the quote had been declined",
  group_taken: "another quote of its group traded first",
  terms_mismatch: "it named other terms than the quote's",
  counterparty_suspended: "the counterparty is suspended",
  fill_limit: "the counterparty had reached its fill limit",
  credit_limit: "the counterparty did not have enough free credit",
  position_limit: "it would have taken the desk's position past its limit",
};
