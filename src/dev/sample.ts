import { createKeyByCommand } from "../delivery/keys/create.ts";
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

/** Keeps the saved keys that work, and makes the rest: on a first run, on another database, after a revocation. */
export async function sampleKeys(url: string, databaseUrl: string, saved: Credentials): Promise<Credentials> {
  const works = (key: string) => new ApiClient(url, key).isKnown();
  const keys = { ...saved };
  if (!(await works(keys.desk))) keys.desk = await firstKey(databaseUrl);

  const desk = new ApiClient(url, keys.desk);
  const newKey = async (owner: object) =>
    (await desk.json<{ secret: string }>("POST", "/v1/keys", { ...owner, label: "dev" })).secret;
  if (!(await works(keys.ops))) keys.ops = await newKey({ role: "ops" });
  if (!(await works(keys.counterparty))) {
    await desk.json("PUT", "/v1/counterparties/sample", { name: "Sample counterparty", creditLimits: "unlimited" });
    keys.counterparty = await newKey({ role: "counterparty", counterpartyId: "sample" });
  }
  return keys;
}

/** The API cannot make the key that it would need to be asked with. */
async function firstKey(databaseUrl: string): Promise<string> {
  const { secret } = await withPostgres(databaseUrl, (postgres) =>
    createKeyByCommand(postgres, { role: "desk", label: "dev" }),
  );
  return secret;
}

/** A link to a new quote, which is absent while `sample` cannot be quoted to. */
export async function sampleLink(desk: ApiClient): Promise<string | undefined> {
  const issued = await desk.send("POST", "/v1/quotes", SAMPLE_QUOTE);
  if (issued.status !== 201) return undefined;
  return (await desk.json<{ url: string }>("POST", `/v1/quotes/${JSON.parse(issued.text).id}/link`)).url;
}
