import fc from "fast-check";
import { expect, test } from "vitest";
import { readingsOf } from "../../src/web/shared/browser/typed-number.ts";

test.each([
  ["400", "400"],
  [" 007.50 ", "7.5"],
  ["12,5", "12.5"],
  [".5", "0.5"],
  ["5.", "5"],
  ["0,500", "0.5"],
  ["1,0825", "1.0825"],
  ["1234.567", "1234.567"],
  ["12 500", "12500"],
  ["215\u00a0217", "215217"],
  ["215\r\n", "215"],
  ["1,000,000", "1000000"],
  ["1.000.000", "1000000"],
  ["1,234.567", "1234.567"],
  ["1.234,567", "1234.567"],
  ["1\u202f000,5", "1000.5"],
  ["1’000.5", "1000.5"],
  ["12,34,567", "1234567"],
  ["١٢٫٥", "12.5"],
  ["１２．５", "12.5"],
  ["−0.1", "-0.1"],
  ["-0", "0"],
  ["+5", "5"],
  ["123456789012345678.000000000000000001", "123456789012345678.000000000000000001"],
])("%j is %s", (typed, reading) => expect(readingsOf(typed, false)).toEqual([reading]));

test.each([
  ["1,000", ["1000", "1"]],
  ["1.000", ["1", "1000"]],
  ["-12,500", ["-12500", "-12.5"]],
  ["1.085", ["1.085", "1085"]],
  ["1500,000", ["1500000", "1500"]],
])("%j has two readings", (typed, readings) => expect(readingsOf(typed)).toEqual(readings));

test("1500.000 has two readings where the point groups digits", () => {
  expect(readingsOf("1500.000", true)).toEqual(["1500", "1500000"]);
});

test.each([
  "215\t217",
  "5\n215",
  "5\r\n215.5",
  "5  215",
  "215 217",
  "99 101",
  "-215 217,5",
  "215 217 219",
  "２１５ ２１７",
])("%j is several numbers, and not one", (typed) => expect(readingsOf(typed)).toEqual([]));

test.each(["", " ", ".", "-", "--1", "ten", "5k", "5 t", "1e3", "0x10", "2²", "½", "1 2", "1,2,3", "1..5", "1_000"])(
  "%j is not a number",
  (typed) => expect(readingsOf(typed)).toEqual([]),
);

test.each(["1,000 000,5", "1,00.5", "1.5 000", "1".repeat(19), `0.${"1".repeat(19)}`])(
  "%j is grouped wrongly, or too long",
  (typed) => expect(readingsOf(typed)).toEqual([]),
);

test("a number is among the readings of how any of these countries writes it", () => {
  const locales = ["en-US", "en-IN", "de-DE", "de-CH", "fr-FR", "sv-SE", "ar-EG", "fa-IR", "bn-BD"];
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom(1, 10, 1000, 10_000), fc.constantFrom(...locales), (units, scale, locale) => {
      const written = (units / scale).toLocaleString(locale, { maximumFractionDigits: 4 });
      expect(readingsOf(written)).toContain(String(units / scale));
    }),
  );
});
