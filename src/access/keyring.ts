import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { RefreshingCache, type Revised } from "../platform/refreshing-cache.ts";
import type { Signer } from "../platform/signer.ts";
import type { Caller } from "./caller.ts";
import { changedKeys, hashKey } from "./keys.ts";
import { linkHolder, revocationIdOf } from "./link-secret.ts";
import { changedLinks, LINK_SECRET, type LinkEntry } from "./links.ts";

const KEY = /^fqk_[\w-]{43}$/;

/** Checks API keys and links against a copy in memory. */
export class Keyring implements Running {
  readonly #keys: RefreshingCache<Caller>;
  readonly #links: RefreshingCache<LinkEntry>;

  /** `first` is a copy to go on with, should Postgres be gone before the first refresh. */
  constructor(
    db: Queryable,
    private readonly signer: Signer,
    log: Log,
    first: { keys: Revised<Caller>[]; links: Revised<LinkEntry>[] },
  ) {
    this.#keys = new RefreshingCache("the API keys", log, (after) => changedKeys(db, after), first.keys);
    this.#links = new RefreshingCache("the links", log, (after) => changedLinks(db, after), first.links);
  }

  /** Without asking Postgres, so a key or a link that was made a moment ago may not be known. */
  known(secret: string): Caller | undefined {
    if (LINK_SECRET.test(secret)) return unlessExpired(this.#links.peek(hashKey(secret)));
    const legacy = linkHolder(this.signer, secret);
    if (!legacy) return this.#keys.peek(hashKey(secret));
    return this.#links.peek(revocationIdOf(legacy.credentialId, legacy.quoteId)) ? undefined : legacy;
  }

  async holderOf(secret: string): Promise<Caller | undefined> {
    if (LINK_SECRET.test(secret)) return unlessExpired(await this.#links.get(hashKey(secret)));
    return KEY.test(secret) ? this.#keys.get(hashKey(secret)) : undefined;
  }

  close(): Promise<void> {
    return closeAll([this.#keys, this.#links]);
  }
}

function unlessExpired(entry: LinkEntry | undefined): Caller | undefined {
  if (!entry || entry === "revoked") return undefined;
  return entry.role === "standing_link" && (entry.expiresAt ?? Infinity) <= Date.now() ? undefined : entry;
}
