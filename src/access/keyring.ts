import { closeAll, type Running } from "../platform/every.ts";
import type { Log } from "../platform/log.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { RefreshingCache, type Revised } from "../platform/refreshing-cache.ts";
import type { Signer } from "../platform/signer.ts";
import { type Credential, hasEnded } from "./caller.ts";
import { changedKeys, hashKey } from "./keys.ts";
import { linkHolder, revocationIdOf } from "./link-secret.ts";
import { changedLinks, LINK_SECRET, type LinkEntry } from "./links.ts";

const KEY = /^fqk_[\w-]{43}$/;
/** A counterparty can make and end keys without limit, so only this many of its ended keys are remembered. */
const ENDED_KEYS_KEPT = 100;

/** Checks API keys and links against a copy in memory. */
export class Keyring implements Running {
  readonly #keys: RefreshingCache<Credential>;
  readonly #links: RefreshingCache<LinkEntry>;

  /** `first` is a copy to go on with, should Postgres be gone before the first refresh. */
  constructor(
    db: Queryable,
    private readonly signer: Signer,
    log: Log,
    first: { keys: Revised<Credential>[]; links: Revised<LinkEntry>[] },
  ) {
    const bounded = forgetOldKeys();
    const loadKeys = (after: number) => changedKeys(db, after).then(bounded);
    this.#keys = new RefreshingCache("the API keys", log, loadKeys, bounded(first.keys));
    this.#links = new RefreshingCache("the links", log, (after) => changedLinks(db, after), first.links);
  }

  /** Without asking Postgres, so a key or a link that was made a moment ago may not be known. */
  known(secret: string): Credential | undefined {
    if (LINK_SECRET.test(secret)) return credentialIn(this.#links.peek(hashKey(secret)));
    const holder = linkHolder(this.signer, secret);
    if (!holder) return this.#keys.peek(hashKey(secret));
    const isRevoked = this.#links.peek(revocationIdOf(holder.credentialId, holder.quoteId)) !== undefined;
    return { holder, expiresAt: null, isRevoked };
  }

  /** If memory does not know the secret, it asks Postgres. */
  async find(secret: string): Promise<Credential | undefined> {
    if (LINK_SECRET.test(secret)) return credentialIn(await this.#links.get(hashKey(secret)));
    return KEY.test(secret) ? this.#keys.get(hashKey(secret)) : this.known(secret);
  }

  close(): Promise<void> {
    return closeAll([this.#keys, this.#links]);
  }
}

const credentialIn = (entry: LinkEntry | undefined) => (entry === "revoked" ? undefined : entry);

/** Gives a function that passes changes on, and adds the removal of each counterparty's oldest ended keys. */
export function forgetOldKeys(): (changes: Revised<Credential>[]) => Revised<Credential>[] {
  /** By counterparty and hash, the keys that have ended or will. */
  const ending = new Map<string, Map<string, Credential>>();
  return (changes) => {
    const changed = new Set<Map<string, Credential>>();
    for (const { name, entry } of changes) {
      const owner = entry?.holder.counterpartyId;
      if (!owner || !(entry.isRevoked || entry.expiresAt)) continue;
      const keys = ending.get(owner) ?? new Map();
      ending.set(owner, keys.set(name, entry));
      changed.add(keys);
    }
    const removals = [...changed].flatMap((keys) => {
      const oldest = [...keys].filter(([, key]) => hasEnded(key)).slice(0, -ENDED_KEYS_KEPT);
      for (const [name] of oldest) keys.delete(name);
      return oldest.map(([name]) => ({ name, entry: undefined, revision: 0 }));
    });
    return [...changes, ...removals];
  };
}
