import { type Problem, type Reason, RefusedError } from "../../../../client/index.ts";
import { amount, capitalised } from "./format.ts";

const FIELDS: Record<string, string> = {
  counterpartyId: "the counterparty",
  creditLimits: "the credit limits",
  expiresAt: "its end",
  maxPrice: "the highest price",
  maxQuantity: "the largest quantity",
  minPrice: "the lowest price",
  minQuantity: "the smallest quantity",
  positionLimit: "the position limit",
  requestId: "the request",
};

/** Why something was not done, for a person who has never read the API's reference. */
export function refusalWords(error: unknown): string {
  if (error instanceof RefusedError) return problemWords(error.problem);
  return error instanceof Error ? error.message : String(error);
}

function problemWords({ code, detail, errors, trade, trades, quote }: Problem): string {
  if (trades) return "Some of these trades have changed since they were read, so none was settled. Check the new sum.";
  switch (code) {
    case "version_conflict":
      if (!trade) return detail;
      return `Someone changed this trade meanwhile. It is now at version ${trade.version}: ${amount(trade.quantity)} at ${amount(trade.price)}. Check what you typed against that, and send it again.`;
    case "credit_limit":
      return "The counterparty does not have enough free credit for this.";
    case "position_limit":
      return "This would take the desk's position past its limit.";
    case "halted":
      return "Trading is halted for this counterparty or instrument.";
    case "unauthorized":
      return "Your key has been revoked.";
    case "wrong_state":
      if (quote?.status === "accepted") return "The counterparty accepted first, so the quote has traded.";
      if (quote?.status === "closing") return "The quote is closing: an accept that came first may still trade.";
      return detail;
    case "out_of_bounds":
      return capitalised(detail.replace(/^(quotes\.\d+\.)?/, "the "));
    case "invalid_request":
      return errors?.map(({ path, message }) => `${capitalised(fieldWords(path))} ${message}.`).join(" ") ?? detail;
    default:
      return detail;
  }
}

function fieldWords(path: string): string {
  const field = path.replace(/^quotes\.\d+\./, "");
  return FIELDS[field] ?? `the ${field.replace(/\.(\d+)/, (_, i) => ` (line ${Number(i) + 1})`).replaceAll(".", " ")}`;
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
  credit_limit: "the counterparty did not have enough free credit",
  position_limit: "it would have taken the desk's position past its limit",
};
