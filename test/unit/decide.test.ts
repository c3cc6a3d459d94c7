import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/arrival/accepts/decide.ts";

const quote = {
  status: "open",
  side: "buy",
  quantity: "10",
  minQuantity: null,
  price: "1",
  expiresAt: 1000,
  finalAt: 2000,
};
const inParts = { ...quote, minQuantity: "1" };
const stepped = { ...inParts, quantityStep: "0.5" };
const inTime = { stored: undefined, quote, stamp: 10, receivedAt: 500, withdrawal: null, now: 600, obstacle: null };
const judge = ({ stamp, receivedAt, stated, ...rest }) =>
  decide({ ...rest, attempt: { stamp, receivedAt, ...stated } });

test.each([
  ["an accept a millisecond before the expiry", "accept", { receivedAt: 999, now: 999 }],
  ["an accept at the expiry", "expired", { receivedAt: 1000, now: 1000 }],
  ["an accept that came in time and waited until just before finalAt", "accept", { now: 1999 }],
  ["an accept that came in time and waited until finalAt", "timed_out", { now: 2000 }],
  [
    "an accept that came in time for a quote that has since expired",
    "timed_out",
    { quote: { ...quote, status: "expired" } },
  ],
  ["a late accept that is decided after finalAt", "expired", { receivedAt: 1500, now: 2500 }],
  ["an accept that arrived just before a withdrawal", "accept", { withdrawal: { stamp: 11 } }],
  ["an accept that arrived just after a withdrawal", "cancelled", { withdrawal: { stamp: 9 }, receivedAt: 1500 }],
  ["an accept of a cancelled quote", "cancelled", { quote: { ...quote, status: "cancelled" } }],
  ["an accept of a replaced quote", "replaced", { quote: { ...quote, status: "replaced" } }],
  ["an accept of a declined quote", "declined", { quote: { ...quote, status: "declined" } }],
  [
    "an accept of a quote that lost its group",
    "group_taken",
    { quote: { ...quote, status: "cancelled", groupTaken: true } },
  ],
  ["a late accept with other terms", "expired", { receivedAt: 1000, stated: { side: "sell" } }],
  [
    "a suspended counterparty's accept with other terms",
    "terms_mismatch",
    { stated: { quantity: "9" }, obstacle: "counterparty_suspended" },
  ],
  ["an accept by a suspended counterparty", "counterparty_suspended", { obstacle: "counterparty_suspended" }],
  ["an accept past the credit limit", "credit_limit", { obstacle: "credit_limit" }],
  ["an accept past the position limit", "position_limit", { obstacle: "position_limit" }],
  ["a part on its quote's step", "accept", { quote: stepped, stated: { quantity: "2.5" } }],
  ["a part off its quote's step", "terms_mismatch", { quote: stepped, stated: { quantity: "2.500000000000000001" } }],
  ["any part of a quote with no step", "accept", { quote: inParts, stated: { quantity: "2.500000000000000001" } }],
  ["an accept past the fill limit", "fill_limit", { isPastFillLimit: true }],
  [
    "an accept past the fill limit and the credit limit",
    "fill_limit",
    { isPastFillLimit: true, obstacle: "credit_limit" },
  ],
  [
    "a suspended counterparty's accept past the fill limit",
    "counterparty_suspended",
    { isPastFillLimit: true, obstacle: "counterparty_suspended" },
  ],
  [
    "an accept past the fill limit with other terms",
    "terms_mismatch",
    { isPastFillLimit: true, stated: { side: "sell" } },
  ],
])("%s is decided as %s", (_, expected, changes) => {
  const { kind, reason } = judge({ ...inTime, ...changes });
  expect(reason ?? kind).toBe(expected);
});

test("a stored outcome is the answer, whatever else is true by now", () => {
  const time = fc.integer({ min: 0, max: 3000 });
  const situation = fc.record({
    stored: fc.string(),
    quote: fc
      .constantFrom("open", "accepted", "rejected", "cancelled", "replaced", "expired")
      .map((status) => ({ ...quote, status })),
    receivedAt: time,
    now: time,
    obstacle: fc.constantFrom(null, "credit_limit", "position_limit"),
  });
  fc.assert(
    fc.property(situation, (given) => {
      expect(judge(given)).toEqual({ kind: "repeat", outcome: given.stored });
    }),
  );
});

test.each(["accepted", "rejected", "closing", "a status of a later version"])(
  "a quote that is %s and has no outcome is not decided at all",
  (status) => {
    expect(() => judge({ ...inTime, quote: { ...quote, status } })).toThrow(`The quote is ${status}`);
  },
);
