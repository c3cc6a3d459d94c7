import { v5 } from "uuid";
import type { Link } from "./link.ts";

const LINKS = "6d1f0c3e-52b7-4c0a-8e6d-93a4b7f1c258";

/**
 * That Accept was tapped, kept until the outcome is known so that a reload goes on sending. A tap belongs to the link
 * that it was made under: someone who opens a new link to the same quote expects an offer, not a trade.
 */
export class StoredTap {
  readonly #key: string;
  /** An item under this key names no link, so it is never sent. */
  readonly #unlinkedKey: string;
  /** Tells links apart. The secret cannot be had from it. */
  readonly #fingerprint: string;

  constructor({ quoteId, secret }: Link) {
    this.#key = `firmquote:tap:${quoteId}`;
    this.#unlinkedKey = `firmquote:tapped:${quoteId}`;
    this.#fingerprint = v5(secret, LINKS);
  }

  get underThisLink(): boolean {
    return withStorage((storage) => storage.getItem(this.#key)) === this.#fingerprint;
  }

  get underAnyLink(): boolean {
    return Boolean(withStorage((storage) => storage.getItem(this.#key) ?? storage.getItem(this.#unlinkedKey)));
  }

  save(): void {
    withStorage((storage) => storage.setItem(this.#key, this.#fingerprint));
  }

  clear(): void {
    for (const key of [this.#key, this.#unlinkedKey]) withStorage((storage) => storage.removeItem(key));
  }

  /** Hears of a tap in another tab that has the same link open. */
  onOtherTab(listener: () => void): void {
    addEventListener(
      "storage",
      ({ key, newValue }) => key === this.#key && newValue === this.#fingerprint && listener(),
    );
  }
}

/** A browser may forbid storage. Then a reload before the accept has arrived shows the offer again, which is safe. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
