// The checker holds the clients' history against the books. It imports nothing of the service, not even its decimal
// library, so that no fault can hide by being made twice. Each rule yields a line for each thing that is wrong.

import { agreementHolds, receiptsHold } from "./agreement.ts";
import { everyPendingDecided, justOutcomes, oneAnswer } from "./answers.ts";
import { arrivalDecides, haltsHold, headStartsHold } from "./arrival.ts";
import { everyEventOnce } from "./events.ts";
import { oneTradePerGroup, reservationsHold } from "./groups.ts";
import { limitsHold } from "./limits.ts";
import { fillLimitsHold, latestTickStands, sidesAreAsTicked } from "./prices.ts";
import { prunesOnlyTheUnused } from "./pruned.ts";
import { cancelsHold, nothingUnasked, oneTrade, refusalsDoNothing, toldIsBooked } from "./trades.ts";

function* verifyClean(_, { verify }) {
  if (verify.code === 0) return;
  yield* `${verify.stdout}\n${verify.stderr}\nverify exited with ${verify.code}`.split("\n").filter(Boolean);
}

export const RULES = {
  "one trade for a token": oneTrade,
  "one trade for a group": oneTradePerGroup,
  "one final answer": oneAnswer,
  "what was told is in the books": toldIsBooked,
  "nothing that nobody asked for": nothingUnasked,
  "every 202 is decided": everyPendingDecided,
  "every outcome has its cause": justOutcomes,
  "no trade after a cancel": cancelsHold,
  "arrival decides": arrivalDecides,
  "a head start holds": headStartsHold,
  "a side is as its tick asked": sidesAreAsTicked,
  "the latest tick stands": latestTickStands,
  "fill limits hold": fillLimitsHold,
  "a 429 does nothing": refusalsDoNothing,
  "prune takes only what it may": prunesOnlyTheUnused,
  "halts hold": haltsHold,
  "limits hold": limitsHold,
  "reservations hold": reservationsHold,
  "agreement holds": agreementHolds,
  "receipts hold": receiptsHold,
  "every event is seen once": everyEventOnce,
  "verify is clean": verifyClean,
};

/** Gives each violation as `{rule, text}`. */
export function check(history, books) {
  const found = Object.entries(RULES).flatMap(([rule, violations]) =>
    Array.from(violations(history, books), (text) => ({ rule, text })),
  );
  return [...history.incidents, ...found];
}
