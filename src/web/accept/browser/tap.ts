import { v5 } from "uuid";
import type { Tap } from "./facts.ts";
import type { Link } from "./link.ts";

const LINKS = "6d1f0c3e-52b7-4c0a-8e6d-93a4b7f1c258";
const PREFIX = "firmquote:tap:";

/**
 * A tap, kept until it is answered so that a reload goes on sending. It belongs to the link that it was made under:
 * someone who opens a new link to the same quote expects an offer, not a trade.
 *
 * An item is `FINGERPRINT TAP GROUP`. A fingerprint alone is an accept of the whole of the link's own quote.
 */
export class StoredTap {
  readonly #quoteId: string;
  readonly #key: string;
  /** An item under this key names no link, so it is never sent. */
  readonly #unlinkedKey: string;
  /** Tells links apart. The secret cannot be had from it. */
  readonly #fingerprint: string;

  constructor({ quoteId, secret }: Link) {
    this.#quoteId = quoteId;
    this.#key = PREFIX + quoteId;
    this.#unlinkedKey = `firmquote:tapped:${quoteId}`;
    this.#fingerprint = v5(secret, LINKS);
  }

  /** The one that was made under this link. */
  read(): Tap | undefined {
    return withStorage((storage) => this.#parse(storage.getItem(this.#key)));
  }

  /** Whether there is an accept of this quote, or of one of its group, that was made under another link. */
  hasOther(groupId: string | null | undefined): boolean {
    return this.#items(groupId).some(([, item]) => !item.startsWith(this.#fingerprint) && !item.includes('"decline"'));
  }

  save(tap: Tap, groupId: string | null | undefined): void {
    const item = [this.#fingerprint, JSON.stringify(tap), groupId ?? ""].join(" ");
    withStorage((storage) => storage.setItem(this.#key, item));
  }

  /** Forgets a tap that has had its answer, and not one that another tab has made since. */
  forget(tap: Tap): void {
    if (JSON.stringify(this.read()) === JSON.stringify(tap)) withStorage((storage) => storage.removeItem(this.#key));
  }

  /** Forgets the taps of every link, once none of them can do anything. */
  forgetAll(groupId: string | null | undefined): void {
    for (const [key] of this.#items(groupId)) withStorage((storage) => storage.removeItem(key));
  }

  /** Hears of a tap in another tab that has the same link open. */
  onOtherTab(listener: (tap: Tap) => void): void {
    addEventListener("storage", ({ key, newValue }) => {
      const tap = key === this.#key && this.#parse(newValue);
      if (tap) listener(tap);
    });
  }

  #parse(item: string | null): Tap | undefined {
    const [fingerprint, json] = item?.split(" ") ?? [];
    if (fingerprint !== this.#fingerprint) return undefined;
    return json ? JSON.parse(json) : { kind: "accept", quoteIds: [this.#quoteId] };
  }

  #items(groupId: string | null | undefined): [key: string, item: string][] {
    return (withStorage((storage) => Object.entries<string>(storage)) ?? []).filter(
      ([key, item]) =>
        key === this.#key || key === this.#unlinkedKey || (groupId && key.startsWith(PREFIX) && item.endsWith(groupId)),
    );
  }
}

/** A browser may forbid storage. Then a reload before the tap has arrived shows the offer again, which is safe. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
