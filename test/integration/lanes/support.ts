import { afterAll, afterEach, expect } from "vitest";
import { Caller, ok } from "../../support/caller.ts";
import { whileLocked } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { watched } from "../../support/watched-caller.ts";

/** What one counterparty may have in one edge. */
export const BOUNDS = { singleAccepts: 1000, batches: 4, changes: 256, reads: 256 };

export const LIFE = { ttlSeconds: 3600 };

/**
 * Resolves once the edge has read these calls of a `watched` caller, so that whatever is sent next arrives after them.
 * An edge takes up connections in the order in which they were opened. A large body may take it a second read.
 */
export async function untilArrived(edge, calls) {
  await Promise.all(calls.map(({ written }) => written));
  const prober = watched(new Caller(() => edge.url, null));
  for (let read = 0; read < 2; read++) await ok(prober.get("/healthz"));
}

/** Starts an edge that reaches one store through a proxy, which is healed after each test. */
export async function edgeBehindProxy(app, setting) {
  const proxy = await startProxy(app.env[setting]);
  const edge = await app.startEdge({ [setting]: proxy.url });
  afterEach(() => proxy.heal());
  afterAll(() => proxy.close());
  return { edge, proxy };
}

/** A new counterparty, whose key that edge has loaded. */
export async function knownTo(app, edge, fields) {
  const owner = await app.counterparty(fields);
  await expect.poll(async () => (await owner.get("/v1/me", { edge })).status).toBe(200);
  return owner;
}

export function expectTooMany({ status, headers, body }) {
  expect({ status, code: body.code }).toEqual({ status: 429, code: "too_many_requests" });
  expect(Number(headers["retry-after"])).toBeGreaterThan(0);
}

export const statusesOf = (answers) => [...new Set(answers.map(({ status }) => status))].sort();

/** A result of a replace in short: `open` for a new quote, or the refusal with what became of the old one. */
export const replaced = ({ status, code, quote }) => (code ? `${code}, ${quote?.status}` : status);

export const whileCounterpartyLocked = (app, { id }, work) =>
  whileLocked(app, "select from counterparties where id = $1 for no key update", [id], work);

export const whileInstrumentLocked = (app, symbol, work) =>
  whileLocked(app, "select from instruments where symbol = $1 for no key update", [symbol], work);
