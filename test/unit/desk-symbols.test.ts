import { expect, test } from "vitest";
import { instrument } from "../../src/platform/schema/fields.ts";
import { resemblanceOf, symbolOf } from "../../src/web/desk/browser/text/symbols.ts";

const KNOWN = ["EUR/USD", "GBP/USD", "WHEAT", "BUND 1.5%"];

test.for([" eur/usd ", "ＷＨＥＡＴ", "Brent\u00a0 crude", "straße", "cafe\u0301"])(
  "%j is spelt as the API spells it",
  (typed) => {
    expect(symbolOf(typed)).toBe(instrument.parse(typed));
  },
);

test.for([
  ["EURUSD", "EUR/USD", true],
  ["EUR – USD", "EUR/USD", true],
  ["GBP/UDS", "GBP/USD", false],
  ["GPBUSD", "GBP/USD", false],
  ["WHEET", "WHEAT", false],
  ["WEAT", "WHEAT", false],
  ["WHEATT", "WHEAT", false],
  ["WHЕAT", "WHEAT", false],
  ["BUND 15%", "BUND 1.5%", false],
])("%s resembles %s", ([typed, symbol, isTwin]) => {
  expect(resemblanceOf(typed, KNOWN)).toEqual({ symbol, isTwin });
});

test.for(["", "EUR/USD", "XAU/USD", "USD/EUR"])("%j resembles nothing", (typed) => {
  expect(resemblanceOf(typed, KNOWN)).toBeUndefined();
});
