import type { Caller } from "../../access/caller.ts";
import { Refusal } from "../../platform/refusal.ts";
import { Turns } from "../../platform/turns.ts";

/** Each takes a Postgres connection. */
const RUNNING = 2;
/** Running or waiting for their turn. */
const MAX_IN_FLIGHT = 64;

/** Bounds each counterparty's reads on this edge, so that one who reads heavily slows only itself. */
export class ReadLimits {
  readonly #turns = new Turns(RUNNING);
  readonly #afterWaits = new Turns(RUNNING);

  /** Refuses the read if the caller has too many in flight. */
  run<T>(caller: Caller | null, read: () => T | Promise<T>): T | Promise<T> {
    if (caller?.counterpartyId && this.#turns.inFlight(nameOf(caller)) >= MAX_IN_FLIGHT) {
      throw new Refusal("too_many_requests", `You have ${MAX_IN_FLIGHT} reads in flight. Send this one again shortly.`);
    }
    return caller?.counterpartyId ? this.#turns.take(nameOf(caller), read) : read();
  }

  /** For a caller that has been waiting for news. It never refuses, and does not count against the bound. */
  queue<T>(caller: Caller | null, read: () => T | Promise<T>): T | Promise<T> {
    return caller?.counterpartyId ? this.#afterWaits.take(nameOf(caller), read) : read();
  }
}

/** A link can be in anybody's hands, so links count apart from their counterparty's keys. */
const nameOf = ({ role, counterpartyId }: Caller) => `${role} ${counterpartyId}`;
