import type { Tap } from "./facts.ts";
import { fingerprintOf, type Link } from "./link.ts";

const PREFIX = "firmquote:tap:";

type Items = Pick<Storage, "getItem" | "setItem" | "removeItem">;

/**
 * A tap, kept until its result is known so that a reload goes on sending. It belongs to the link that it was made under:
 * someone who opens a new link to the same quote expects an offer, not a trade.
 */
export class StoredTap {
  readonly key: string;
  readonly #fingerprint: string;

  /** A browser may forbid storage. Then a reload before the tap has arrived shows the offer again, which is safe. */
  constructor(
    private readonly link: Link,
    private readonly storage: () => Items,
  ) {
    this.#fingerprint = fingerprintOf(link);
    this.key = PREFIX + this.#fingerprint;
  }

  read(): Tap | undefined {
    return this.#use((items) => JSON.parse(items.getItem(this.key) ?? "null") ?? this.#readLegacy(items));
  }

  /** A legacy link's sibling has a secret of its own, which is not for storage. Its token is of no use without that. */
  save(tap: Tap): void {
    const offer = tap.kind === "accept" && tap.offer?.secret && { ...tap.offer, secret: undefined, token: undefined };
    this.#use((items) => items.setItem(this.key, JSON.stringify(offer ? { ...tap, offer } : tap)));
  }

  /** Forgets this tap, and not one that another tab has made since. */
  forget(tap: Tap): void {
    const stored = this.read();
    if (stored?.kind !== tap.kind || String(stored.quoteIds) !== String(tap.quoteIds)) return;
    this.#use((items) => items.removeItem(items.getItem(this.key) ? this.key : PREFIX + this.link.quoteId));
  }

  /** Release 0.2.0 stored `FINGERPRINT TAP GROUP` by quote. A fingerprint alone is an accept of all of that quote. */
  #readLegacy(items: Items): Tap | undefined {
    const { quoteId = "" } = this.link;
    const [fingerprint, json] = items.getItem(PREFIX + quoteId)?.split(" ") ?? [];
    if (fingerprint !== this.#fingerprint) return undefined;
    return json ? JSON.parse(json) : { kind: "accept", quoteIds: [quoteId] };
  }

  #use<T>(use: (items: Items) => T): T | undefined {
    try {
      return use(this.storage());
    } catch {
      return undefined;
    }
  }
}
