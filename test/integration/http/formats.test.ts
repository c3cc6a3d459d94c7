// What a read gives for each Accept header.
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, idsOf, placeOrder, times, verdict } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const [owner, other] = await times(2, () => app.counterparty());

async function formatOf(path, accept, caller = desk) {
  const { status, headers, body } = await caller.get(path, { headers: { accept } });
  return status === 200 ? headers["content-type"].split(/[/;]/)[1] : `${status} ${body.code}`;
}
const REFUSED = "406 not_acceptable";

test.each([
  ["", "json", "json"],
  ["*/*", "json", "json"],
  ["text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8", "json", "json"],
  ["text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "json", "json"],
  ["application/json, text/plain, */*", "json", "json"],
  ["Application/JSON; charset=UTF-8", "json", "json"],
  ["application/*", "json", "json"],
  ["text/csv, application/json", "csv", "json"],
  ["*/*, text/csv", "csv", "json"],
  ["text/csv;q=0.5, */*", "json", "json"],
  ["text/csv; header=present", "csv", REFUSED],
  ["text/*", "csv", REFUSED],
  ["application/json;q=0, */*", "csv", REFUSED],
  ["text/*, text/csv;q=0", REFUSED, REFUSED],
  ["application/xml", REFUSED, REFUSED],
  ["text/event-stream", REFUSED, REFUSED],
])("Accept: %s gets %s from a list that can be exported, and %s from another", async (accept, ...expected) => {
  expect([await formatOf("/v1/trades", accept), await formatOf("/v1/halts", accept)]).toEqual(expected);
});

test("a 406 says what can be had, and comes after a 401", async () => {
  const { body } = await desk.get("/v1/trades", { headers: { accept: "application/xml" } });
  expect(body.detail).toMatch(/application\/json or text\/csv/);
  expect(await formatOf("/v1/trades", "application/xml", app.caller("wrong"))).toBe("401 unauthorized");
});

test("a change is carried out whatever its Accept header says", async () => {
  const headers = { accept: "application/xml" };
  expect(await verdict(desk.post(`/v1/quotes/${(await app.quote(other)).id}/cancel`, {}, { headers }))).toBe("200");
});

test.each(["from=2020-01-01T00:00Z", "to=2020-01-01T00:00Z", "order=asc", "actor=cli", "subjectId=x"])(
  "a search of events by %s is no stream, and says so",
  async (filter) => {
    const { status, body } = await desk.get(`/v1/events?${filter}`, { headers: { accept: "text/event-stream" } });
    expect([status, body.detail]).toEqual([406, expect.stringMatching(`${filter.split("=")[0]}.*after`)]);
    expect(await formatOf(`/v1/events?${filter}`, "text/event-stream, application/json;q=0.1")).toBe("json");
  },
);

describe("an export", () => {
  async function rowsOf(caller, list, filter) {
    const pieces = [];
    for await (const piece of new Firmquote({ url: app.url, key: caller.secret }).exportCsv(list, filter)) {
      pieces.push(piece);
    }
    return parse(Buffer.concat(pieces), { bom: true, columns: true });
  }
  const asCell = (value) => (value instanceof Object ? JSON.stringify(value) : String(value ?? ""));
  const asRow = (thing) => Object.fromEntries(Object.entries(thing).map(([name, value]) => [name, asCell(value)]));

  test("of quotes has every field but the token, for all of its reader's own", async () => {
    const [buyer, terms] = [await app.counterparty(), { price: "-1.5", minQuantity: "1", description: 'Ä, "b"' }];
    const quotes = await app.quotes(buyer, 1100, terms);
    await app.quote(other);
    expect(await rowsOf(buyer, "quotes")).toEqual(quotes.map(({ token, ...quote }) => asRow(quote)));
    const filter = { counterpartyId: buyer.id, status: "open", order: "desc" };
    expect(idsOf(await rowsOf(desk, "quotes", filter))).toEqual(idsOf(quotes).reverse());
  });

  test("of orders names each one's trade, and one of settlements keeps the sign of its sum", async () => {
    const first = await placeOrder(owner, { side: "sell", metadata: { book: "fx" }, reference: "=1+1" });
    const [second] = await Promise.all([placeOrder(owner, { price: "-2" }), placeOrder(other)]);
    const { trade, ...matched } = await ok(desk.post(`/v1/orders/${first.id}/match`));
    expect(await rowsOf(owner, "orders")).toEqual(
      [
        asRow({ ...matched, reference: "'=1+1", tradeId: trade.id }),
        asRow({ ...second, trade: undefined, tradeId: null }),
      ].map(({ trade, ...row }) => row),
    );
    expect(idsOf(await rowsOf(desk, "orders", { status: "matched" }))).toEqual([first.id]);

    const trades = [{ id: trade.id, version: 1 }];
    const settlement = await ok(desk.post("/v1/settlements", { counterpartyId: owner.id, currency: "USD", trades }));
    expect(await rowsOf(owner, "settlements")).toEqual([asRow({ ...settlement, net: "-10" })]);
    expect(await rowsOf(other, "settlements")).toEqual([]);
  });
});
