import { RefusedError } from "../../../client/errors.ts";
import { Again, pause } from "../../../client/retry.ts";
import type { Page, ReceiptKeys } from "../../../client/types.ts";
import { type Copy, copyOf, partOf, type ReceiptKey, wantedReceipts, withCopies } from "./copies.ts";
import { pageOf } from "./facts.ts";
import { prefixOf, type ReceiptStore } from "./receipt-store.ts";
import type { Session } from "./session.ts";

/** After so many failures, the rest waits for the page's next read. */
const MAX_FAILURES = 3;
const RETRY_MS = 1000;

/** Keeps the receipts of the trades that the page shows. It fetches one at a time, and none while a tap is in doubt. */
export class Keeper {
  #working: AbortController | undefined;
  /** The read and the answer that the latest pass began with. */
  #done: [Page | undefined, unknown] | undefined;
  /** The prefix under which the store was last read. */
  #loaded: string | undefined;
  #keys: ReceiptKey[] = [];
  /** The receipts that the server has given or refused, by name. One may differ from what the read said of it. */
  readonly #answered = new Set<string>();
  /** By name, when a fetch last failed. Such a receipt goes last, so that it holds up no other. */
  readonly #failedAt = new Map<string, number>();

  constructor(
    private readonly session: Session,
    private readonly store: ReceiptStore,
    private readonly onChange: () => void,
  ) {}

  /** Call it whenever the facts change. */
  advance(): void {
    const { page, answer } = this.session.facts;
    if (this.session.isWaiting()) this.#working?.abort();
    if (this.#working || (this.#done && this.#done[0] === page && this.#done[1] === answer)) return;
    this.#done = [page, answer];
    this.#working = new AbortController();
    void this.#pass(this.#working.signal).finally(() => {
      this.#working = undefined;
      this.advance();
    });
  }

  async #pass(signal: AbortSignal): Promise<void> {
    const { facts } = this.session;
    // Safari can leave a page's first connection to IndexedDB unanswered.
    for (let tries = 0; tries < 2; tries++) await this.#load();
    for (const { isUnstored, ...copy } of Object.values(facts.copies).flat()) {
      if (isUnstored && !(await this.#keep(copy))) break;
    }
    for (let failures = 0; failures < MAX_FAILURES && !signal.aborted; ) {
      const wanted = this.#next();
      if (!wanted) return;
      const copy = await this.#fetch(wanted.id, wanted.version, signal);
      if (copy instanceof Again) {
        failures++;
        this.#failedAt.set(wanted.name, performance.now());
        await pause(RETRY_MS + copy.retryAfterMs, signal);
        continue;
      }
      this.#answered.add(wanted.name);
      if (copy) await this.#keep(copy);
    }
  }

  #next() {
    const { facts } = this.session;
    if (!facts.page || facts.refused || this.session.isWaiting()) return undefined;
    const failedAt = ({ name }: { name: string }) => this.#failedAt.get(name) ?? 0;
    return wantedReceipts(pageOf(facts).trades, facts.copies)
      .filter(({ name }) => !this.#answered.has(name))
      .sort((a, b) => failedAt(a) - failedAt(b))[0];
  }

  /** Does nothing if it has loaded all that the link is known to reach. */
  async #load(): Promise<void> {
    const { facts } = this.session;
    const { counterpartyId, standing, trades } = pageOf(facts);
    const isKnown = facts.page && (standing || trades[0]);
    const prefix = isKnown ? prefixOf(counterpartyId, standing ? "" : trades[0]?.id) : "";
    if (this.#loaded !== undefined && (!prefix || prefix === this.#loaded)) return;
    const stored = await this.store.load(prefix).catch(() => undefined);
    if (!stored) return;
    this.#loaded = stored.prefix;
    facts.copies = withCopies(facts.copies, stored.copies);
    this.onChange();
  }

  /** Gives nothing if the server refuses. A receipt is of no use without its key. */
  async #fetch(id: string, version: number, signal: AbortSignal): Promise<Copy | Again | undefined> {
    const signed = await this.session.get<{ receipt: string }>(`/v1/trades/${id}/receipt?version=${version}`, signal);
    if (signed instanceof RefusedError) return undefined;
    if (signed instanceof Again) return signed;
    const isSigner = ({ kid }: ReceiptKey) => kid === partOf<ReceiptKey>(signed.receipt, 0).kid;
    if (!this.#keys.some(isSigner)) {
      const published = await this.session.get<ReceiptKeys>("/v1/receipt-keys", signal);
      if ("keys" in published) this.#keys = published.keys;
    }
    const key = this.#keys.find(isSigner);
    return key ? copyOf(signed.receipt, key, this.session.now()) : new Again("its key has not come");
  }

  /** Gives whether the copy was stored. Either way the page has it. */
  async #keep(copy: Copy): Promise<boolean> {
    const { facts } = this.session;
    const stored = await this.store.add(copy).catch(() => undefined);
    facts.copies = withCopies(facts.copies, [stored ?? { ...copy, isUnstored: true }]);
    this.onChange();
    return stored !== undefined;
  }
}
