// Slips that would leave a counterparty or an instrument with no limit.
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import { deployForFile, expectCleanBooks, expectInvalid, newKey, outcomeOf } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
await ok(desk.put("/v1/instruments/XAU%2FUSD", { positionLimit: "100" }));
await app.quote(owner, { instrument: "XAU/USD" });

const BOTH_CHOICES = /(leave it out|send its limits).*"unlimited"/;

test("a new counterparty must state its credit limits", async () => {
  const [put, key] = [
    (body, options) => desk.put("/v1/counterparties/new", { name: "New", ...body }, options),
    newKey(),
  ];
  for (const body of [{}, { creditLimits: null }]) await expectInvalid(put(body, key), "creditLimits", BOTH_CHOICES);
  await expectInvalid(put({ creditLimits: { USD: "1,000" } }), "creditLimits.USD", /separators/);
  await expectInvalid(put({ creditLimits: "none" }), "creditLimits", /"unlimited"/);
  expect((await desk.get("/v1/counterparties/new")).status).toBe(404);
  expect(await ok(put({ creditLimits: " Unlimited" }, key))).toMatchObject({ creditLimits: null });
});

test("a counterparty's id is read in any letter case", async () => {
  const { id } = await ok(desk.put("/v1/counterparties/Acme-UK", { name: "Acme", creditLimits: "unlimited" }));
  expect(id).toBe("acme-uk");
  const [quote, holder] = [await app.quote({ id: "ACME-UK" }), await app.newKey(" aCME-uk")];
  expect(quote.counterpartyId).toBe(id);
  expect(await ok(holder.get("/v1/counterparties/ACME-UK"))).toMatchObject({ id });
  expect((await ok(holder.get("/v1/quotes?counterpartyId=Acme-Uk"))).data).toEqual([quote]);
  expect(await ok(desk.post("/v1/quotes/cancel", { counterpartyId: "Acme-UK" }))).toMatchObject({ cancelled: 1 });
});

test.each([undefined, null, "", " "])("a halt whose reason is %j halts, and has none", async (reason) => {
  const quote = await app.quote(await app.counterparty());
  const halt = await ok(desk.post("/v1/halts", { counterpartyId: quote.counterpartyId, reason }));
  expect(halt).toMatchObject({ reason: null, cancelled: 1 });
});

test("null removes no credit limit, and is as if left out where there is none", async () => {
  const path = `/v1/counterparties/${(await app.counterparty({ name: "Old", creditLimits: { USD: "5" } })).id}`;
  await expectInvalid(desk.put(path, { name: "New", creditLimits: null }), "creditLimits", BOTH_CHOICES);
  expect(await ok(desk.get(path))).toMatchObject({ name: "Old", creditLimits: { USD: "5" } });
  await ok(desk.put(path, { creditLimits: "unlimited" }));
  expect(await ok(desk.put(path, { name: "New", creditLimits: null }))).toMatchObject({
    name: "New",
    creditLimits: null,
  });
});

test("null removes no position limit, and is as if left out where there is none", async () => {
  const put = (positionLimit) => desk.put("/v1/instruments/TIN", { positionLimit });
  expect((await ok(put(null))).positionLimit).toBe(null);
  await ok(put("0"));
  await expectInvalid(put(null), "positionLimit", BOTH_CHOICES);
  await expectInvalid(put("1,000"), "positionLimit", /separators/);
  expect((await ok(desk.get("/v1/instruments/TIN"))).positionLimit).toBe("0");
  expect((await ok(put("unlimited"))).positionLimit).toBe(null);
});

describe("a new symbol that looks like a known one", () => {
  test.each(["XAUUSD", "xau-usd", "XAU_USD", "XAU.USD", "XAU:USD", "XAU USD", "XAU / USD", "XAU–USD", "X.AU//USD"])(
    "is refused wherever %s is written, and the known one is named",
    async (instrument) => {
      const [quote, known] = [await app.quote(owner), /XAU\/USD/];
      const terms = termsFor(owner, { instrument });
      const quotes = [termsFor(owner), terms];
      await expectInvalid(desk.post("/v1/quotes", terms), "instrument", known);
      await expectInvalid(desk.post("/v1/quotes/batch", { quotes }), "quotes.1.instrument", known);
      await expectInvalid(desk.post(`/v1/quotes/${quote.id}/replace`, terms), "instrument", known);
      await expectInvalid(desk.post("/v1/quotes/cancel", { instrument }), "instrument", known);
      await expectInvalid(owner.post("/v1/orders", { ...TERMS, instrument }), "instrument", known);
      const adjustments = `/v1/instruments/${encodeURIComponent(instrument)}/adjustments`;
      await expectInvalid(desk.post(adjustments, { quantity: "1", reason: "Hedge" }), "symbol", known);
      expect(await app.count("instruments where symbol like 'X%'")).toBe(1);
    },
  );

  test("is refused beside its twin in one batch, and in other scripts", async () => {
    const quotes = ["ЗОЛОТО/РУБ", "ЗОЛОТОРУБ"].map((instrument) => termsFor(owner, { instrument }));
    await expectInvalid(desk.post("/v1/quotes/batch", { quotes }), "quotes.1.instrument", /ЗОЛОТО\/РУБ/);
  });

  test("is another instrument where a separator stands beside a digit", async () => {
    for (const instrument of ["UST 1.25", "UST 12.5", "UST 125"]) await app.quote(owner, { instrument });
    expect(await app.count("instruments where symbol like 'UST%'")).toBe(3);
  });

  test("can be created on purpose", async () => {
    await app.quote(owner, { instrument: "BRK.B" });
    await ok(desk.put("/v1/instruments/BRKB", {}));
    expect(await outcomeOf(owner.accept(await app.quote(owner, { instrument: "BRKB" })))).toBe("accepted");
  });
});

test("the books are clean after these refusals", () => expectCleanBooks(app));
