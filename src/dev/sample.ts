import { createKeyByCommand } from "../commands/keys/create.ts";
import { SetupError } from "../platform/errors.ts";
import { withPostgres } from "../platform/postgres/pool.ts";
import { ApiClient } from "./api-client.ts";
import type { Credentials } from "./credentials.ts";

export const SAMPLE_QUOTE = {
  counterpartyId: "sample",
  instrument: "EUR/USD",
  side: "buy",
  quantity: "1000000",
  price: "1.0842",
  currency: "USD",
  ttlSeconds: 3600,
};

const COUNTERPARTIES = {
  harbour: { name: "Harbour Foods", creditLimits: { USD: "5000000", EUR: "2000000" } },
  meridian: { name: "Meridian Metals", creditLimits: { USD: "2500000" } },
};

const INSTRUMENTS = {
  "EUR/USD": { currency: "USD" },
  "GBP/USD": { currency: "USD", positionLimit: "10000000", minPrice: "1", maxPrice: "2" },
  WHEAT: { currency: "EUR", positionLimit: "20000", maxQuantity: "5000" },
};

/** Keeps the saved keys that work, and makes the rest: on a first run, on another database, after a revocation. */
export async function sampleKeys(url: string, databaseUrl: string, saved: Credentials): Promise<Credentials> {
  const works = (key: string) => new ApiClient(url, key).isKnown();
  const keys = { ...saved };
  if (!(await works(keys.desk))) keys.desk = await firstKey(databaseUrl, "dev");

  const desk = new ApiClient(url, keys.desk);
  await stockEmptyBooks(desk);
  const newKey = async (owner: object) =>
    (await desk.json<{ secret: string }>("POST", "/v1/keys", { ...owner, label: "dev" })).secret;
  if (!(await works(keys.ops))) keys.ops = await newKey({ role: "ops" });
  if (!(await works(keys.counterparty))) {
    await create(desk, "/v1/counterparties/sample", { name: "Sample counterparty", creditLimits: "unlimited" });
    keys.counterparty = await newKey({ role: "counterparty", counterpartyId: "sample" });
  }
  return keys;
}

/** Gives a newcomer something to quote. Books that have a counterparty are somebody's, and are left alone. */
async function stockEmptyBooks(desk: ApiClient): Promise<void> {
  const { data } = await desk.json<{ data: unknown[] }>("GET", "/v1/counterparties?limit=1");
  if (data.length > 0) return;
  for (const [id, terms] of Object.entries(COUNTERPARTIES)) await create(desk, `/v1/counterparties/${id}`, terms);
  for (const [symbol, terms] of Object.entries(INSTRUMENTS)) await create(desk, `/v1/instruments/${symbol}`, terms);
}

/** What exists already keeps the limits that somebody has given it. */
async function create(desk: ApiClient, path: string, terms: object): Promise<void> {
  const { status, text } = await desk.send("PUT", path, { version: 0, ...terms });
  if (status !== 200 && status !== 409) throw new SetupError(`PUT ${path} answered ${status}: ${text}`);
}

/** The API cannot make the key that it would need to be asked with. */
export async function firstKey(databaseUrl: string, label: string): Promise<string> {
  const { secret } = await withPostgres(databaseUrl, (postgres) =>
    createKeyByCommand(postgres, { role: "desk", label }),
  );
  return secret;
}

/** A link to a new quote, which is absent while `sample` cannot be quoted to. */
export async function sampleLink(desk: ApiClient): Promise<string | undefined> {
  const issued = await desk.send("POST", "/v1/quotes", SAMPLE_QUOTE);
  if (issued.status !== 201) return undefined;
  return (await desk.json<{ url: string }>("POST", `/v1/quotes/${JSON.parse(issued.text).id}/link`)).url;
}
