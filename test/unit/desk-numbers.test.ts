import { expect, test } from "vitest";
import { paymentWords } from "../../src/web/desk/browser/text/deal.ts";
import { asTyped, meaningsOf, numberOf, paymentOf } from "../../src/web/desk/browser/text/numbers.ts";

test.for([
  ["1,234.5", "1234.5"],
  ["250k", "250000"],
  ["1,5 M", "1500000"],
  ["0.000000001bn", "1"],
  ["1.085", "1.085"],
  ["123456789012345678.123456789012345678", "123456789012345678.123456789012345678"],
])("%s is read as %s", ([typed, number]) => {
  expect(numberOf(typed, false)).toBe(number);
});

test.for(["1,000", "1.000", "1.500", "1,085", "1.250m"])("%s is in doubt until one meaning is chosen", (typed) => {
  const meanings = meaningsOf(typed);
  expect([numberOf(typed), meanings.length]).toEqual([undefined, 2]);
  expect(meanings.map((meaning) => numberOf(meaning, false))).toEqual(meanings);
});

test.for(["2.415", "-2.415", "2410.125"])("%s is in doubt only where the comma is the decimal mark", (typed) => {
  expect([numberOf(typed, false), numberOf(typed, true)]).toEqual([typed, undefined]);
  expect([asTyped(typed, false), numberOf(asTyped(typed, true), true)]).toEqual([typed, typed]);
});

test.for(["", "m", "1mm", "1e3", "1,00,0"])("%j is no number", (typed) => {
  expect(meaningsOf(typed)).toEqual([]);
});

test.for([
  ["buy", "0.1", "Acme pays the desk 0.30\u00a0USD"],
  ["sell", "0.1", "Desk pays Acme 0.30\u00a0USD"],
  ["buy", "-0.1", "Desk pays Acme 0.30\u00a0USD"],
  ["sell", "0", "Nothing is paid"],
])("when Acme is to %s 3 at %s: %s", ([side, price, words]) => {
  expect(paymentWords(paymentOf({ side, price, quantity: "3" }), "USD", "Acme")).toBe(words);
});
