import type { Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { RefreshingCache, type Revised } from "../platform/refreshing-cache.ts";
import type { Caller } from "./caller.ts";
import { changedKeys, hashKey } from "./keys.ts";

const KEY = /^fqk_[\w-]{43}$/;

/** Checks API keys against a copy in memory. */
export class Keyring implements Running {
  readonly #keys: RefreshingCache<Caller>;

  /** `first` is a copy to go on with, should Postgres be gone before the first refresh. */
  constructor(db: Queryable, log: Log, first: Revised<Caller>[]) {
    this.#keys = new RefreshingCache("the API keys", log, (after) => changedKeys(db, after), first);
  }

  /** Without asking Postgres, so a key that was made a moment ago may not be known. */
  known(secret: string): Caller | undefined {
    return this.#keys.peek(hashKey(secret));
  }

  async holderOf(secret: string): Promise<Caller | undefined> {
    return KEY.test(secret) ? this.#keys.get(hashKey(secret)) : undefined;
  }

  close(): Promise<void> {
    return this.#keys.close();
  }
}
