// A replace is a cancel, and then an issue if it can be.
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, newInstrument, newKey, outcomeOf, verdict } from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";
import { LIFE } from "./support.ts";

const app = await deployForFile();
const { desk } = app;

const replace = ({ id }, changes, options) => desk.post(`/v1/quotes/${id}/replace`, changes, options);
const replaceAll = async (replacements) => (await ok(desk.post("/v1/quotes/replace", { replacements }))).results;

/** Two reserving offers of 10 at 1, against 100 of credit, a position of 50, and a price of at most 20. */
async function offers() {
  const [owner, instrument] = [await app.counterparty({ creditLimits: { USD: "100" } }), newInstrument()];
  await ok(desk.put(`/v1/instruments/${instrument}`, { positionLimit: "50", maxPrice: "20" }));
  return [owner, ...(await app.quotes(owner, 2, { instrument, reserve: true }))];
}

/** Each gives the changes that are refused. */
const REFUSED = [
  ["credit", "credit_limit", () => ({ price: "11", ...LIFE })],
  ["the position", "position_limit", () => ({ quantity: "60", ...LIFE })],
  ["a bound", "out_of_bounds", () => ({ quantity: "1", price: "21", ...LIFE })],
  ["an expiry in the past", expect.any(String), () => ({ expiresAt: "2020-01-01T00:00:00Z" })],
  [
    "a suspension",
    "wrong_state",
    ({ id }) => ok(desk.put(`/v1/counterparties/${id}`, { suspended: true })).then(() => LIFE),
  ],
  [
    "a halt of its new instrument",
    "halted",
    async () => {
      const instrument = newInstrument();
      await ok(desk.put(`/v1/instruments/${instrument}`, {}));
      await ok(desk.post("/v1/halts", { instrument, reason: "Test" }));
      return { instrument, ...LIFE };
    },
  ],
];

test.each(REFUSED)(
  "a replace that is refused for %s cancels the old quote, alone or in a batch",
  async (_, code, refused) => {
    const [[owner, single, batched], key] = [await offers(), newKey()];
    const changes = await refused(owner);
    const answer = await replace(single, changes, key);
    expect(answer).toMatchObject({ status: 409, body: { code, quote: { id: single.id, status: "cancelled" } } });
    expect(await replaceAll([{ id: batched.id, ...changes }])).toMatchObject([
      { status: "error", code, quote: { id: batched.id, status: "cancelled" } },
    ]);

    // The refusal is final for its key, even once the terms would fit.
    await ok(desk.put(`/v1/counterparties/${owner.id}`, { suspended: false, creditLimits: { USD: "1000" } }));
    expect(await replace(single, changes, key)).toMatchObject({ status: 409, text: answer.text });
    for (const quote of [single, batched]) expect(await outcomeOf(owner.accept(quote))).toBe("cancelled");
    expect((await ok(owner.get("/v1/quotes"))).data).toHaveLength(2);
  },
);

test("a refused replace yields to an earlier accept", async () => {
  const [owner, quote] = await offers();
  await whilePaused(app, async () => {
    expect(await verdict(owner.accept(quote, { wait: 0 }))).toBe("202");
    expect(await replace(quote, { price: "11", ...LIFE })).toMatchObject({
      status: 409,
      body: { quote: { status: "closing" } },
    });
  });
  expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
});

describe("what cannot be read", () => {
  test("in a batch, cancels the quote that it names, and spoils no other item", async () => {
    const owner = await app.counterparty();
    const [badPrice, noExpiry, unknownField, good] = await app.quotes(owner, 4);
    const results = await replaceAll([
      { id: badPrice.id, price: "NaN", ...LIFE },
      { id: noExpiry.id, price: "2" },
      { id: unknownField.id, prise: "2", ...LIFE },
      { id: "no id", ...LIFE },
      { id: good.id, price: "2", ...LIFE },
    ]);
    expect(results.map(({ status, quote }) => [status, quote?.status])).toEqual([
      ...Array(3).fill(["error", "cancelled"]),
      ["error", undefined],
      ["open", undefined],
    ]);
    for (const quote of [badPrice, noExpiry, unknownField])
      expect(await outcomeOf(owner.accept(quote))).toBe("cancelled");
  });

  test("as a whole call changes nothing, and nor does one that is not allowed or that reuses a key", async () => {
    const [[owner, quote, other], key] = [await offers(), newKey()];
    const reader = app.caller((await ok(desk.post("/v1/keys", { role: "desk", scopes: [] }))).secret);
    await ok(replace(other, LIFE, key));
    const refusals = await Promise.all([
      replace(quote, { price: "NaN", ...LIFE }),
      desk.post("/v1/quotes/replace", { replacements: [{ id: quote.id, ...LIFE }], unknown: true }),
      app.caller("fqk_unknown").post(`/v1/quotes/${quote.id}/replace`, LIFE),
      reader.post(`/v1/quotes/${quote.id}/replace`, LIFE),
      replace(quote, LIFE, key),
    ]);
    expect(refusals.map(({ status }) => status)).toEqual([400, 400, 401, 403, 422]);
    expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
  });
});
