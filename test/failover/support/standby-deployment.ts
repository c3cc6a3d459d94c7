import { AS_SHIPPED, deploy } from "../../support/shared.ts";
import { PostgresPair } from "./postgres-pair.ts";

/** A deployment on a primary and a standby of its own, for the length of one test. */
export async function deployOnPair({ onTestFinished }, options) {
  const pair = await PostgresPair.start(options);
  const app = await deploy({ ...AS_SHIPPED, databaseUrl: pair.url });
  onTestFinished(() => pair.close().then(() => app.close()));
  const acme = await app.counterparty();
  return { pair, app, acme, quote: await app.quote(acme) };
}
