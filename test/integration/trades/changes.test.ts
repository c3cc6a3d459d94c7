import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  newInstrument,
  newKey,
  positionOf,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const reason = "Agreed by phone";
const split = (...quantities) => quantities.map((quantity, i) => ({ account: `fund-${i}`, quantity }));

/** A purchase of 10 at 1, by a new counterparty and of a new instrument. */
async function booked(fields) {
  const [owner, instrument] = [await app.counterparty(fields), newInstrument()];
  const trade = await app.trade(owner, { instrument });
  const path = `/v1/trades/${trade.id}`;
  return {
    trade,
    path,
    change: (verb, body, options) => desk.post(`${path}/${verb}`, body, options),
    now: () => ok(owner.get(path)),
    totals: async () => ({ exposure: (await exposureOf(owner)).USD, position: await positionOf(app, instrument) }),
  };
}

test("an amendment makes the next version, and exposure and position follow it", async () => {
  const { trade, change, now, totals } = await booked();
  const amended = await ok(change("amend", { version: 1, quantity: "4", price: "-2.5", reason }));
  expect(amended).toEqual({
    ...trade,
    version: 2,
    quantity: "4",
    price: "-2.5",
    notional: "10",
    changeReason: reason,
    updatedAt: amended.updatedAt,
    agreement: "unconfirmed",
    lastAgreed: { quantity: "10", price: "1" },
  });
  expect(amended.updatedAt > trade.updatedAt).toBe(true);
  expect(await now()).toEqual(amended);
  await ok(change("amend", { version: 2, price: "0.1", reason }));
  expect(await totals()).toEqual({ exposure: "0.4", position: "-4" });
});

test("a late copy of amendment 1 gets its first answer, and the trade keeps amendment 2", async () => {
  const { change, now, totals } = await booked();
  const key = newKey();
  const first = await change("amend", { version: 1, quantity: "20", reason }, key);
  const second = await ok(change("amend", { version: 2, quantity: "30", reason }));
  expect(await change("amend", { version: 1, quantity: "20", reason }, key)).toMatchObject({
    status: 200,
    text: first.text,
  });
  expect(await now()).toEqual(second);
  expect(await totals()).toEqual({ exposure: "30", position: "-30" });
});

test("of 20 different changes to one version, one is made and the others get version_conflict with the trade", async () => {
  const { change, now } = await booked();
  const answers = await times(20, (i) =>
    i % 2
      ? change("amend", { version: 1, quantity: i, reason })
      : change("allocate", { version: 1, allocations: split("10") }),
  );
  const trade = await now();
  expect(answers.filter(({ status }) => status === 200).map(({ body }) => body)).toEqual([trade]);
  expect(answers.filter(({ status }) => status !== 200).map(({ body }) => body)).toMatchObject(
    Array(19).fill({ code: "version_conflict", trade }),
  );
});

test("an amendment past a limit is refused and changes nothing", async () => {
  const { trade, change, now, totals } = await booked({ creditLimits: { USD: "30" } });
  await ok(desk.put(`/v1/instruments/${trade.instrument}`, { positionLimit: "15" }));
  expect((await change("amend", { version: 1, price: "3.01", reason })).body).toMatchObject({
    status: 409,
    code: "credit_limit",
    trade,
  });
  expect((await change("amend", { version: 1, quantity: "16", reason })).body).toMatchObject({
    status: 409,
    code: "position_limit",
    trade,
  });
  expect([await now(), await totals()]).toEqual([trade, { exposure: "10", position: "-10" }]);
  await ok(change("amend", { version: 1, quantity: "15", price: "2", reason }));
});

test("a trade that is over lowered limits can still be made smaller, allocated and cancelled", async () => {
  const { trade, change } = await booked();
  await ok(desk.put(`/v1/instruments/${trade.instrument}`, { positionLimit: "1" }));
  await ok(desk.put(`/v1/counterparties/${trade.counterpartyId}`, { creditLimits: {} }));
  expect(await verdict(change("amend", { version: 1, quantity: "9", reason }))).toBe("200");
  expect(await verdict(change("allocate", { version: 2, allocations: split("9") }))).toBe("200");
  expect(await verdict(change("cancel", { reason }))).toBe("200");
});

test("an allocation replaces the earlier split, and must sum to the quantity exactly", async () => {
  const { change } = await booked();
  await ok(change("allocate", { version: 1, allocations: split("6", "4") }));
  await expectInvalid(
    change("allocate", { version: 2, allocations: split("6", "3.999999999999999999") }),
    "allocations",
    /sum/,
  );
  await expectInvalid(change("allocate", { version: 2, allocations: split("11", "-1") }), "allocations.1.quantity");
  await expectInvalid(change("allocate", { version: 2, allocations: [] }), "allocations");
  const allocations = split("9.7", "0.1", "0.2");
  expect(await ok(change("allocate", { version: 2, allocations }))).toMatchObject({ version: 3, allocations });
});

test("a new quantity for an allocated trade needs a new split, and a new price keeps the old one", async () => {
  const { change } = await booked();
  await ok(change("allocate", { version: 1, allocations: split("6", "4") }));
  await expectInvalid(change("amend", { version: 2, quantity: "8", reason }), "allocations", /sum/);
  expect((await ok(change("amend", { version: 2, price: "2", reason }))).allocations).toEqual(split("6", "4"));
  expect(
    (await ok(change("amend", { version: 3, quantity: "8", allocations: split("8"), reason }))).allocations,
  ).toEqual(split("8"));
});

test.each([
  ["cancel", { reason }, "cancelled", { exposure: "0", position: "0" }, "settle", undefined],
  ["settle", undefined, "settled", { exposure: "0", position: "-10" }, "cancel", { reason }],
])(
  "a %s frees what it should once, is no error when done again, and ends all change",
  async (verb, body, status, left, otherVerb, otherBody) => {
    const { change, now, totals } = await booked();
    const trade = await ok(change(verb, body));
    expect(trade).toMatchObject({ status, version: 2 });
    expect(await ok(change(verb, body))).toEqual(trade);
    for (const call of [
      change(otherVerb, otherBody),
      change("amend", { version: 2, quantity: "1", reason }),
      change("allocate", { version: 2, allocations: split("10") }),
    ]) {
      expect((await call).body).toMatchObject({ status: 409, code: "wrong_state", trade });
    }
    expect([await now(), await totals()]).toEqual([trade, left]);
  },
);

test("every version of a trade is kept, oldest first, each with its event", async () => {
  const { trade, path, change } = await booked();
  const versions = [
    trade,
    await ok(change("amend", { version: 1, price: "2", reason })),
    await ok(change("allocate", { version: 2, allocations: split("10") })),
    await ok(change("settle")),
  ].map((version, i) => ({
    ...version,
    changedAt: version.updatedAt,
    actor: i === 0 ? expect.any(String) : desk.keyId,
  }));
  expect(await ok(desk.get(`${path}/versions`))).toEqual({ data: versions, next: null });
  const { data, next } = await ok(desk.get(`${path}/versions?limit=3`));
  expect(data).toEqual(versions.slice(0, 3));
  expect(await ok(desk.get(`${path}/versions?limit=3&after=${next}`))).toEqual({ data: versions.slice(3), next: null });
  expect(await eventsOf(app, trade)).toEqual(["trade.booked", "trade.amended", "trade.allocated", "trade.settled"]);
  await expectCleanBooks(app);
});
