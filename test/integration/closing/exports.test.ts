import { once } from "node:events";
import { connect } from "node:net";
import { parse } from "csv-parse/sync";
import { expect, onTestFinished, test } from "vitest";
import { Api } from "../../../src/api/http/api.ts";
import { Exports } from "../../../src/api/http/exports.ts";
import { listen } from "../../../src/api/http/server.ts";
import { TradeSchema } from "../../../src/books/trades/trade.ts";
import { Firmquote } from "../../../src/client/index.ts";
import { createLog } from "../../../src/platform/log.ts";
import { Postgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectInvalid, times, verdict } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const asCsv = { headers: { accept: "text/csv" } };
const rowsOf = (text) => parse(text, { columns: true, bom: true });
const exported = async (caller, path) => rowsOf((await caller.get(path, asCsv)).text);

// About 25 MB, which is more than an edge keeps in memory and sockets can buffer.
const BIG = 10_000;
const big = await app.counterparty();
await app.sql(
  `insert into trades (id, booked_at, updated_at, side, via, quote_id, counterparty_id, instrument, quantity, price,
     currency, notional, change_reason)
   select gen_random_uuid(), now(), now(), 'buy', 'api', gen_random_uuid(), $1, 'BIG', 1, 1, 'USD', 1, repeat('x', 2400)
   from generate_series(1, $2)`,
  big.id,
  BIG,
);

const snapshotsHeld = () =>
  app.count("pg_stat_activity where datname = current_database() and xact_start < now() - interval '200 ms'");
const spooled = () => app.count("(select distinct export_id from export_pages) exports");

/** A connection that has carried a whole export has grown its buffers enough to swallow the next. This has none yet. */
async function newEdge() {
  const edge = await app.startEdge();
  onTestFinished(() => edge.kill().then(() => app.sql("delete from export_pages")));
  return edge;
}

/** Begins an export, and reads none of it. */
async function begin(caller, url = app.url) {
  const leaving = new AbortController();
  onTestFinished(() => leaving.abort());
  const headers = { ...asCsv.headers, authorization: `Bearer ${caller.secret}` };
  const response = await fetch(`${url}/v1/trades?counterpartyId=${big.id}`, { headers, signal: leaving.signal });
  return Object.assign(response, { leave: () => leaving.abort() });
}

/** All that came, and the error that ended it. */
async function received(pieces) {
  const all = [];
  try {
    for await (const piece of pieces) all.push(piece);
  } catch (error) {
    return { text: Buffer.concat(all).toString(), error };
  }
  return { text: Buffer.concat(all).toString() };
}

test("text stays text, and decimals stay exact", async () => {
  const owner = await app.counterparty();
  const plain = ['a,b "c"', "one\ntwo", "one\rtwo\r\nthree", "注文 ١٢٣ Ünï 🙂", "a;b"];
  const formulas = ["=1+1", "+1", "-1.5", "@SUM(A1)", "\t=1", "＝1+1"];
  const terms = { instrument: "=X", price: "-0.000000000000000001", quantity: "123456789012345678" };
  for (const reference of [...plain, ...formulas]) {
    await ok(owner.accept(await app.quote(owner, terms), { reference, metadata: { note: "=1,\n" } }));
  }

  const { headers, text } = await owner.get("/v1/trades", asCsv);

  expect(headers["content-type"]).toBe("text/csv; charset=utf-8");
  const response = await fetch(`${app.url}/v1/balances`, {
    headers: { ...asCsv.headers, authorization: `Bearer ${owner.secret}` },
  });
  expect(Buffer.from(await response.arrayBuffer()).toString()).toBe(
    `\uFEFFcounterpartyId,currency,trades,payable,receivable,net,disputed,amount\r\n${owner.id},USD,11,0,1.358024679135802458,-1.358024679135802458,0,-1.36\r\n`,
  );
  const [rows, shown] = [rowsOf(text), [...plain, ...formulas.map((formula) => `'${formula.replace("\t", "\t'")}`)]];
  expect(rows.map((row) => row.counterpartyReference)).toEqual(shown);
  expect(rows[0]).toMatchObject({
    ...terms,
    instrument: "'=X",
    payment: "-0.123456789012345678",
    metadata: '{"note":"=1,\\n"}',
  });
  expect(Object.keys(rows[0]).sort()).toEqual([...Object.keys(TradeSchema.shape), "payment"].sort());
  expect(await exported(owner, "/v1/accepts")).toMatchObject(
    rows.map(({ id, quoteId }, i) => ({
      tradeId: id,
      quoteId,
      status: "accepted",
      reference: shown[i],
      price: terms.price,
    })),
  );
});

test("an export takes its list's filters, and holds only what its reader may see", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const trade = await app.trade(owner);
  const quote = await ok(desk.post(`/v1/quotes/${(await app.quote(owner)).id}/cancel`));
  await ok(owner.accept(quote));

  expect(await exported(desk, "/v1/accepts?status=rejected")).toMatchObject([
    { counterpartyId: owner.id, reason: "cancelled", tradeId: "" },
  ]);
  expect(await exported(desk, `/v1/events?subjectId=${trade.id}`)).toMatchObject([
    { type: "trade.booked", actor: owner.keyId },
  ]);
  expect(await exported(owner, `/v1/events?subjectId=${trade.id}`)).toMatchObject([
    { actor: "", data: JSON.stringify(trade) },
  ]);
  for (const list of ["trades", "accepts", "balances"]) {
    expect((await other.get(`/v1/${list}?counterpartyId=${owner.id}`, asCsv)).text).toMatch(/^[^\n]+\r\n$/);
  }
  expect((await other.get("/v1/events", asCsv)).text).not.toContain(owner.id);
  await expectInvalid(desk.get("/v1/trades?limit=5", asCsv), "limit");
  await expectInvalid(desk.get("/v1/accepts?status=pending", asCsv), "status");
  expect((await desk.call("HEAD", "/v1/trades", undefined, asCsv)).headers["content-type"]).toContain("text/csv");
});

test("an export is of the moment when it began, and holds no snapshot while it waits for its reader", async () => {
  const response = await begin(desk);
  await app.sql(
    "update trades set version = version + 1 where id = (select id from trades where instrument = 'BIG' order by id desc limit 1)",
  );
  await expect.poll(spooled).toBe(1);
  await expect.poll(snapshotsHeld).toBe(0);

  const rows = rowsOf(await response.text());

  expect(new Set(rows.map(({ id }) => id)).size).toBe(BIG);
  expect(rows.filter(({ version }) => version !== "1")).toEqual([]);
  await expect.poll(spooled).toBe(0);
});

test("exports are bounded, hold up nothing else, and free their places when their readers leave", async () => {
  const { url } = await newEdge();
  const there = { ...asCsv, edge: { url } };
  const open = [await begin(big, url)];
  expect(await verdict(big.get("/v1/balances", there))).toBe("429 too_many_requests");
  open.push(...(await times(3, () => begin(desk, url))));
  expect(open.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(await verdict(desk.get("/v1/balances", there))).toBe("429 too_many_requests");
  expect(await app.trade(await app.counterparty())).toMatchObject({ status: "booked" });

  for (const response of open) response.leave();

  await expect.poll(() => verdict(big.get("/v1/balances", there))).toBe("200");
  await expect.poll(async () => [await snapshotsHeld(), await spooled()]).toEqual([0, 0]);
});

test("an export that loses its pages in a crash of Postgres fails in HTTP, in a CSV parser and in the client library", async () => {
  const { url } = await newEdge();
  const response = await begin(desk, url);
  const pieces = new Firmquote({ url, key: big.secret }).exportCsv("trades");
  await pieces.next();
  await expect.poll(spooled).toBe(2);
  await app.sql("delete from export_pages");

  const { text, error } = await received(response.body);

  expect(error).toBeDefined();
  expect(text).not.toMatch(/\n$/);
  expect((await received(pieces)).error).toMatchObject({ code: "incomplete_export" });
});

test("an export breaks off when its key is revoked, whether its reader has stalled or reads on", async () => {
  const [{ url, logs }, key] = await Promise.all([newEdge(), ok(desk.post("/v1/keys", { role: "ops" }))]);
  const [stalled, slow] = await times(2, () => begin(key, url));
  expect([stalled.status, slow.status]).toEqual([200, 200]);

  await ok(desk.delete(`/v1/keys/${key.id}`));

  await expect.poll(() => verdict(app.caller(key.secret).get("/v1/me", { edge: { url } }))).toBe("401 unauthorized");
  const { text, error } = await received(slow.body);
  expect(error).toBeDefined();
  expect(text).not.toMatch(/\n$/);
  // A reader that has only stalled keeps its export for twice as long as this waits.
  await expect
    .poll(() => logs().filter(({ msg }) => msg === "an export broke off"), { timeout: 15_000 })
    .toHaveLength(2);
  expect((await received(stalled.body)).error).toBeDefined();
});

test("HTTP/1.0, in which a break looks like the end, gets no export", async () => {
  const { hostname, port } = new URL(app.url);
  const socket = connect(Number(port), hostname);
  socket.write(
    `GET /v1/trades HTTP/1.0\r\nHost: desk\r\nAccept: text/csv\r\nAuthorization: Bearer ${desk.secret}\r\n\r\n`,
  );
  expect((await received(socket)).text).toMatch(/^HTTP\/1.1 400 .*proxy_http_version/s);
});

/** Serves a list of its own as /v1/trades, with short limits. */
async function serve(read, limits) {
  const [postgres, log] = [new Postgres(app.databaseUrl, { connections: 2 }), createLog("silent")];
  const [api, exports] = [new Api(), new Exports(postgres, { authorize() {} }, log, limits)];
  const list = { name: "list", columns: ["text"], read };
  let end;
  const ended = new Promise((resolve) => {
    end = resolve;
  });
  api.app.get("/v1/trades", (c) => exports.send({ c, caller: { counterpartyId: null } }, list).finally(end));
  const server = await listen(api.app.fetch, "127.0.0.1", 0, "PORT");
  onTestFinished(() => Promise.all([server.close(), postgres.close()]));
  const areBothFree = () => postgres.transaction(() => postgres.transaction(async () => true));
  return { url: server.url, ended, areBothFree };
}

test.each([
  ["stalls", { stallMs: 100, totalMs: 60_000 }, async () => [{ text: "x".repeat(1e6) }]],
  [
    "goes on too long",
    { stallMs: 60_000, totalMs: 100 },
    async (db) => db.query({ text: "select 'x' as text, pg_sleep(0.01)" }),
  ],
])("an export that %s is cut off, and gives back its connections", async (_, limits, read) => {
  const { url, ended, areBothFree } = await serve(read, limits);
  const response = await begin(desk, url);
  await ended;
  expect(await areBothFree()).toBe(true);
  expect((await received(response.body)).error).toBeDefined();
});

test("what came of a broken export says so, and is not CSV", async () => {
  const { url } = await serve(async (_, last) => (last ? Promise.reject(new Error("Planted")) : [{ text: "x" }]));
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  await once(socket, "connect");
  socket.write("GET /v1/trades HTTP/1.1\r\nHost: desk\r\n\r\n");
  const { text } = await received(socket);
  const [, last] = /(\r\n"INCOMPLETE[^\r]*)\r\n$/.exec(text);
  expect(() => rowsOf(`text\r\nx${last}`)).toThrow(/Quote Not Closed/);
});
