import type { Caller } from "../http/caller.ts";
import type { Running } from "../lib/every.ts";
import type { Log } from "../lib/log.ts";
import { Mirror } from "../lib/mirror.ts";
import type { Queryable } from "../lib/postgres.ts";
import { hashKey, liveKeys } from "./store.ts";

const KEY = /^fqk_[\w-]{43}$/;

/** Checks API keys against a copy in memory. */
export class Keyring implements Running {
  readonly #keys: Mirror<Caller>;

  /** `first` is a copy to go on with, should Postgres be gone before the first refresh. */
  constructor(db: Queryable, log: Log, first: Map<string, Caller>) {
    this.#keys = new Mirror("the API keys", log, () => liveKeys(db), first);
  }

  async holderOf(secret: string): Promise<Caller | undefined> {
    return KEY.test(secret) ? this.#keys.get(hashKey(secret)) : undefined;
  }

  close(): Promise<void> {
    return this.#keys.close();
  }
}
