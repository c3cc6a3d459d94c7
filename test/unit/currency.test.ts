import { expect, test } from "vitest";
import { roundToMinorUnit } from "../../src/platform/currency.ts";

test.each([
  ["1536.18605", "GBP", "1536.19"],
  ["0.005", "USD", "0.01"],
  ["-0.005", "USD", "-0.01"],
  ["-0.004", "USD", "0"],
  ["1.995", "EUR", "2"],
  ["2.5", "JPY", "3"],
  ["2.5", "XOF", "3"],
  ["1.2345", "KWD", "1.235"],
  ["1.235", "XCG", "1.24"],
  ["0.4567", "XAU", "0.4567"],
  ["0.00000001", "BTC", "0.00000001"],
  ["123456789012345678.125", "USD", "123456789012345678.13"],
])("%s %s is paid as %s", (net, currency, amount) => {
  expect(roundToMinorUnit(net, currency)).toBe(amount);
});
