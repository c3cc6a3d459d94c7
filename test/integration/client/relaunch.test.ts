import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { fileStore } from "../../../src/client/file-store.ts";
import { Firmquote } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deploy } from "../../support/shared.ts";
import { loseAnswer, MARK, startHttpProxy } from "./http-proxy.ts";

const root = mkdtempSync(join(tmpdir(), "firmquote-intents-"));
let deployment, proxy, partner, folder, store;

beforeAll(async () => {
  deployment = await deploy();
  proxy = await startHttpProxy(deployment.url);
});
beforeEach(async () => {
  partner = await deployment.counterparty();
  folder = join(root, partner.id, "intents");
  store = fileStore(folder);
  proxy.script();
});
afterAll(async () => {
  await Promise.all([proxy.close(), deployment.close()]);
  rmSync(root, { recursive: true });
});

const clientOf = ({ secret }) => new Firmquote({ url: proxy.url, key: secret, store });
const count = (table, { id } = partner) => deployment.count(`${table} where counterparty_id = $1`, id);

/** The arguments for a Node process that runs `code` with a `client`. */
function program(code) {
  const built = (name) => JSON.stringify(new URL(`../../../dist/src/client/${name}.js`, import.meta.url));
  const source = `
    import { Firmquote } from ${built("index")};
    import { fileStore } from ${built("file-store")};
    const [url, key, folder] = process.argv.slice(1);
    const client = new Firmquote({ url, key, store: fileStore(folder) });
    ${code}`;
  return ["--input-type=module", "-e", source, proxy.url, partner.secret, folder];
}

/** Leaves a call's intent in the store, its request having gone nowhere. */
async function strand(call) {
  const abort = new AbortController();
  proxy.script(() => abort.abort());
  await expect(call({ signal: abort.signal })).rejects.toMatchObject({ code: "outcome_unknown" });
}

test.each([
  ["after the server has done it", 1],
  ["before the server has heard of it", 0],
])("a process killed %s is resumed, with one trade and one order", async (_, doneBefore) => {
  const quote = await deployment.quote(partner);
  // By path, since the client sends a second copy of a request that has no answer yet.
  const held = new Set();
  proxy.handle = async ({ forward, path }) => {
    while (doneBefore && (await forward()).status === 202);
    held.add(path);
  };
  const code = `await Promise.all([client.accept("${quote.token}"), client.order(${JSON.stringify(TERMS)}).submit()])`;
  const first = spawn(process.execPath, program(code), { stdio: "inherit" });
  await expect.poll(() => [...held]).toEqual(expect.arrayContaining(["/v1/accepts", "/v1/orders"]));
  first.kill("SIGKILL");
  await once(first, "exit");
  expect([await count("trades"), await count("orders")]).toEqual([doneBefore, doneBefore]);

  proxy.script();
  const second = await promisify(execFile)(
    process.execPath,
    program("console.log(JSON.stringify(await client.resume()))"),
  );

  const { accepts, orders } = JSON.parse(second.stdout);
  expect(accepts).toEqual([await ok(partner.poll(quote))]);
  expect(accepts[0].status).toBe("accepted");
  expect(orders.map(({ answer }) => answer)).toEqual((await ok(partner.get("/v1/orders"))).data);
  expect([await count("trades"), await count("orders")]).toEqual([1, 1]);
  expect(readdirSync(folder)).toEqual([]);
});

test("a partial accept that never arrived is resumed by another process, with its quantity", async () => {
  const quote = await deployment.quote(partner, { quantity: "1000", minQuantity: "100" });
  await strand((options) => clientOf(partner).accept(quote.token, { quantity: "400", ...options }));
  expect(await count("trades")).toBe(0);

  const { stdout } = await promisify(execFile)(
    process.execPath,
    program("console.log(JSON.stringify(await client.resume()))"),
  );

  expect(JSON.parse(stdout).accepts).toMatchObject([{ status: "accepted", trade: { quantity: "400" } }]);
  expect((await ok(partner.get("/v1/trades"))).data).toMatchObject([{ quantity: "400" }]);
  expect(await store.list()).toEqual([]);
});

test("an order or a quote that is resumed after its lifetime places nothing", async () => {
  // They were decided a week ago.
  const week = vi.spyOn(Date, "now").mockReturnValue(Date.now() - 7 * 86_400_000);
  await strand((options) => clientOf(partner).order(TERMS).submit(options));
  const terms = { ...TERMS, counterpartyId: partner.id, ttlSeconds: 30 };
  const desk = clientOf(deployment.desk);
  proxy.script(({ reply }) =>
    reply({ headers: { ...MARK, date: new Date(Date.now()).toUTCString() }, body: '{"role":"desk"}' }),
  );
  await desk.getMe();
  await strand((options) => desk.issueQuote(terms, options));
  week.mockRestore();

  const refused = [{ status: "refused", error: { problem: { errors: [{ path: "expiresAt" }] } } }];
  expect((await clientOf(partner).resume()).orders).toMatchObject(refused);
  expect((await clientOf(deployment.desk).resume()).changes).toMatchObject(refused);
  expect([await count("orders"), await count("quotes")]).toEqual([0, 0]);
  expect(await store.list()).toEqual([]);
});

test("changes are resumed in the order in which they were made", async () => {
  const desk = clientOf(deployment.desk);
  const names = ["one", "two", "three", "four", "five"];
  for (const name of names) await strand((options) => desk.putCounterparty(name, { name, creditLimits: {} }, options));

  const { changes } = await clientOf(deployment.desk).resume();

  expect(changes.map(({ answer }) => answer.name)).toEqual(names);
});

test("a PUT is not resumed over a later one, unless it is adopted for that reason", async () => {
  const desk = clientOf(deployment.desk);
  await strand((options) => desk.putCounterparty(partner.id, { suspended: false }, options));
  await clientOf(deployment.desk).putCounterparty(partner.id, { suspended: true });
  const adopting = (wanted) => desk.resume({ adopt: (_, reason) => reason === wanted });

  const skipped = { changes: [], skipped: [{ change: { body: { suspended: false } } }] };
  expect(await desk.resume()).toMatchObject(skipped);
  expect(await adopting("other_key")).toMatchObject(skipped);
  expect((await desk.getCounterparty(partner.id)).suspended).toBe(true);
  expect((await adopting("superseded")).changes).toMatchObject([{ answer: { suspended: false } }]);
});

test("an old mass cancel is skipped, and an old accept is not", async () => {
  const { token } = await deployment.quote(partner);
  const desk = clientOf(deployment.desk);
  await strand((options) => desk.cancelQuotes({ counterpartyId: partner.id }, options));
  await strand((options) => clientOf(partner).accept(token, options));
  for (const intent of await store.list()) await store.put(intent.id, { ...intent, savedAt: Date.now() - 16 * 60_000 });

  expect(await desk.resume()).toMatchObject({ changes: [], skipped: await store.list() });
  expect((await clientOf(partner).resume()).accepts).toMatchObject([{ status: "accepted" }]);
  expect((await desk.resume({ adopt: () => true })).changes).toMatchObject([{ status: "done" }]);
});

test("another party's key leaves an intent alone", async () => {
  const other = await deployment.counterparty();
  await strand((options) => clientOf(partner).order(TERMS).submit(options));

  expect(await clientOf(other).resume()).toMatchObject({ orders: [], skipped: await store.list() });

  expect(await count("orders", other)).toBe(0);
  expect((await clientOf(partner).resume()).orders).toMatchObject([{ status: "done" }]);
});

test("an order whose key was revoked in mid-flight is not known, and the next key adopts it", async () => {
  proxy.script(async (exchange) => {
    await exchange.forward();
    await ok(deployment.desk.delete(`/v1/keys/${partner.keyId}`));
    await expect.poll(async () => (await partner.get("/v1/me")).status).toBe(401);
    exchange.reset();
  });
  const unknown = { code: "outcome_unknown", cause: { code: "unauthorized" } };
  await expect(clientOf(partner).order(TERMS).submit()).rejects.toMatchObject(unknown);
  expect((await clientOf(partner).resume()).orders).toMatchObject([{ status: "unknown", error: unknown }]);

  const { orders } = await clientOf(await deployment.newKey(partner.id)).resume({ adopt: () => true });

  expect(orders).toMatchObject([{ status: "done" }]);
  expect(await count("orders")).toBe(1);
  expect(await store.list()).toEqual([]);
});

test("a wrong URL settles nothing, and a wrong id is settled", async () => {
  await strand((options) => clientOf(partner).order(TERMS).submit(options));
  await strand((options) => clientOf(partner).cancelOrder(randomUUID(), options));
  await strand((options) => clientOf(partner).cancelOrder("malformed", options));

  const astray = await new Firmquote({ url: `${proxy.url}/api`, key: partner.secret, store }).resume();
  expect([...astray.orders, ...astray.changes].map(({ status }) => status)).toEqual(Array(3).fill("unknown"));

  const { orders, changes } = await clientOf(partner).resume();
  expect([...orders, ...changes].map(({ status }) => status)).toEqual(["done", "refused", "refused"]);
});

test("a bad key is a plain refusal, unless an earlier run left the same accept unsettled", async () => {
  const { token } = await deployment.quote(partner);
  const stranger = clientOf({ secret: "fqk_wrong" });
  await expect(stranger.accept(token)).rejects.toMatchObject({ name: "RefusedError", code: "unauthorized" });
  expect(await store.list()).toEqual([]);

  await strand((options) => clientOf(partner).accept(token, options));
  await expect(stranger.accept(token)).rejects.toMatchObject({ code: "outcome_unknown" });
});

test("two clients that resume at once make one order, and a repeat clears what an abort left", async () => {
  await strand((options) => clientOf(partner).order(TERMS).submit(options));
  await Promise.all([clientOf(partner).resume(), clientOf(partner).resume()]);
  expect(await count("orders")).toBe(1);

  const draft = clientOf(partner).order(TERMS);
  await strand(draft.submit);
  await draft.submit();
  expect(await store.list()).toEqual([]);
});

test("a resume that is cut short forgets none of its results", async () => {
  const [one, two] = await deployment.quotes(partner, 2);
  for (const { token } of [one, two]) await strand((options) => clientOf(partner).accept(token, options));
  const abort = new AbortController();
  proxy.handle = async (exchange) => {
    if (exchange.text.includes(one.token)) return exchange.reply(await exchange.forward());
    if ((await count("trades")) === 1) abort.abort();
    exchange.reset();
  };
  await expect(clientOf(partner).resume({ signal: abort.signal })).rejects.toMatchObject({ code: "outcome_unknown" });

  proxy.script();
  expect((await clientOf(partner).resume()).accepts).toMatchObject([{ status: "accepted" }, { status: "accepted" }]);
});

test("the files are private, and hold neither the API key nor a relay's secret", async () => {
  const { token } = await deployment.quote(partner);
  await strand((options) => clientOf(partner).accept(token, options));
  const relay = { counterpartyId: partner.id, secret: `whsec_${"A".repeat(44)}` };
  await strand((options) => clientOf(deployment.desk).createRelay(relay, options));

  const files = readdirSync(folder).map((name) => join(folder, name));
  expect([folder, ...files].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(readFileSync(files[0], "utf8")).not.toContain(partner.secret.slice(4));

  writeFileSync(files[0], token);
  await expect(store.list()).rejects.toThrow(`Cannot read the intent in ${files[0]}: it is not JSON.`);
});

test("nothing is sent that could not be saved, and a store that cannot delete hides no outcome", async () => {
  const { token } = await deployment.quote(partner);
  const fail = () => Promise.reject(new Error("disk full"));
  const working = store;

  store = { ...working, put: fail };
  await expect(clientOf(partner).accept(token)).rejects.toThrow(/^disk full$/);
  expect(proxy.seen).toEqual([]);

  store = { ...working, delete: fail };
  proxy.script(loseAnswer);
  expect(await clientOf(partner).accept(token)).toMatchObject({ status: "accepted" });
});
