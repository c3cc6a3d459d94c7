// A PUT that names the version that its sender saw cannot undo a later one.
import { describe, expect, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { sampleKeys } from "../../../src/dev/sample.ts";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  newInstrument,
  newKey,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const client = new Firmquote({ url: app.url, key: desk.secret });

test("a late copy of the PUT that lifts a suspension does not undo a later suspension", async () => {
  const { id } = await app.counterparty({ suspended: true });
  const { version } = await client.getCounterparty(id);
  await client.putCounterparty(id, { suspended: true, version });
  await expect(client.putCounterparty(id, { suspended: false, version })).rejects.toMatchObject({
    code: "version_conflict",
    problem: { counterparty: { id, suspended: true, version: version + 1 } },
  });
  expect(await client.getCounterparty(id)).toMatchObject({ suspended: true, version: version + 1 });
});

describe.each([
  ["counterparty", () => newInstrument().toLowerCase(), (n) => ({ name: "New", creditLimits: { USD: `${n}` } })],
  ["instrument", newInstrument, (n) => ({ positionLimit: `${n}` })],
])("a PUT of a %s", (kind, newId, limitOf) => {
  const pathOf = (id) => `/v1/${kind === "instrument" ? "instruments" : "counterparties"}/${id}`;

  test("creates with version 0 only once, and raises the version whether it names one or not", async () => {
    const [id, key] = [newId(), newKey()];
    const put = (n, version, options) => desk.put(pathOf(id), { ...limitOf(n), version }, options);
    expect(await verdict(put(1, 1))).toBe("409 version_conflict");
    expect(await app.count("instruments where symbol = $1", id)).toBe(0);

    const first = await put(1, 0, key);
    expect(first.body).toMatchObject({ ...limitOf(1), version: 1 });
    expect((await put(2, 0)).body).toMatchObject({ code: "version_conflict", [kind]: first.body });
    expect(await ok(put(3))).toMatchObject({ version: 2 });
    expect(await ok(put(4, null))).toMatchObject({ version: 3 });
    expect(await ok(put(5, "3"))).toMatchObject({ version: 4 });
    await expectInvalid(put(6, -1), "version");

    expect((await put(1, 0, key)).text).toBe(first.text);
    expect(await verdict(put(1, 4, key))).toBe("422 idempotency_key_reused");
    expect(await ok(desk.get(pathOf(id)))).toMatchObject({ ...limitOf(5), version: 4 });
    expect(await eventsOf(app, { id })).toHaveLength(4);
  });

  test("lets one of many with the same version through", async () => {
    const id = newId();
    const put = (body) => (kind === "instrument" ? client.putInstrument(id, body) : client.putCounterparty(id, body));
    for (const version of [0, 1]) {
      const answers = await times(30, (n) => put({ ...limitOf(n), version }).catch(({ code }) => code));
      expect(answers.filter((answer) => answer !== "version_conflict")).toEqual([await ok(desk.get(pathOf(id)))]);
    }
  });
});

test("trades, settlements and adjustments raise no version", async () => {
  const [owner, instrument] = [await app.counterparty(), newInstrument()];
  const trade = await app.trade(owner, { instrument });
  await client.settleTrade(trade.id);
  await client.adjustPosition(instrument, { quantity: "1", reason: "Hedge" });
  expect(await client.getCounterparty(owner.id)).toMatchObject({ version: 1 });
  expect(await client.getInstrument(instrument)).toMatchObject({ version: 0 });
  expect(await client.putInstrument(instrument, { positionLimit: "5", version: 0 })).toMatchObject({ version: 1 });
});

test("a new sample key leaves the sample counterparty's limits as they are", async () => {
  await app.counterparty({ id: "sample", creditLimits: { USD: "5" } });
  await sampleKeys(app.url, app.databaseUrl, { desk: desk.secret, ops: app.ops.secret, counterparty: "" });
  expect(await client.getCounterparty("sample")).toMatchObject({ creditLimits: { USD: "5" } });
});

test("the books are clean", () => expectCleanBooks(app));
