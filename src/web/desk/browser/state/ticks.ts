import {
  type CallOptions,
  type Firmquote,
  type NewPrice,
  OutcomeUnknownError,
  type PriceResult,
  RefusedError,
} from "../../../../client/index.ts";
import { Shelf } from "./storage.ts";

export interface Tick {
  /** In milliseconds since 1970, by the server's clock. It is the key, so a tick that is sent again issues nothing. */
  asOf: number;
  ttlSeconds: number;
  prices: NewPrice[];
}

/** By form. The library saves no tick, since a pricer that restarts has newer prices. A dealer who reloads has not. */
export const unansweredTicks = new Shelf<Tick[]>("ticks");

/** Keeps the ticks until their outcome is known. */
export async function sendTicks(client: Firmquote, form: string, ticks: Tick[], { signal }: CallOptions) {
  const wasSent = unansweredTicks.get(form) !== undefined;
  unansweredTicks.put(form, ticks);
  const answers: PriceResult[][] = [];
  try {
    for (const { prices, ...terms } of ticks) answers.push(await client.setPrices(prices, { ...terms, signal }));
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    // A refusal of the key says nothing of what was sent before it.
    if (wasSent || answers.length > 0) throw new OutcomeUnknownError(error);
    unansweredTicks.delete(form);
    throw error;
  }
  return { results: answers.flat() };
}

let latest = 0;

/** Now, or just after the ticks that the dealer has seen or made, if this machine's idea of the time is behind those. */
export function nextAsOf(client: Firmquote, seen: (string | null)[]): number {
  const newest = seen.reduce((newest, asOf) => Math.max(newest, asOf ? Date.parse(asOf) : 0), latest);
  latest = Math.max(Math.floor(client.serverTime()), newest + 1);
  return latest;
}
