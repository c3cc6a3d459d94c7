import { type Copy, nameOf } from "./copies.ts";
import { fingerprintOf, type Link } from "./link.ts";

/** Some browsers never answer. */
const TIMEOUT_MS = 5000;

/**
 * Receipts in IndexedDB, which has its own quota: they cannot crowd a tap out of localStorage. They are filed by
 * counterparty and trade, so a new link finds what an old one kept, and another counterparty's link finds nothing.
 * Each method throws if storage is full or blocked.
 */
export class ReceiptStore {
  constructor(private readonly link: Link) {}

  /** The receipts whose keys have this prefix, which is remembered for the link. With none, it takes the remembered one. */
  load(given: string): Promise<{ prefix: string; copies: Copy[] }> {
    const link = fingerprintOf(this.link);
    return this.#transact(given ? "readwrite" : "readonly", (receipts, links, give) => {
      if (given) links.put(given, link);
      whenDone(links.get(link), (prefix = "") => {
        if (!prefix) return give({ prefix, copies: [] });
        whenDone(receipts.getAll(IDBKeyRange.bound(prefix, `${prefix}~`)), (copies) => give({ prefix, copies }));
      });
    });
  }

  /** Gives the stored copy, which is the earlier one if another tab has kept the same receipt. */
  add(copy: Copy): Promise<Copy> {
    const key = prefixOf(copy.counterpartyId, nameOf(copy.trade));
    return this.#transact("readwrite", (receipts, _, give) =>
      whenDone(receipts.get(key), (earlier) => {
        if (!earlier) receipts.add(copy, key);
        give(earlier ?? copy);
      }),
    );
  }

  /** Resolves on the commit. It connects each time, since a phone drops the connections of a page in the background. */
  #transact<T>(
    mode: IDBTransactionMode,
    work: (receipts: IDBObjectStore, links: IDBObjectStore, give: (result: T) => void) => void,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      setTimeout(reject, TIMEOUT_MS);
      const names = ["receipts", "links"];
      const opening = indexedDB.open(`firmquote:receipts:${this.link.apiUrl}`);
      opening.onerror = reject;
      opening.onupgradeneeded = () => names.map((name) => opening.result.createObjectStore(name));
      whenDone(opening, (database) => {
        const transaction = database.transaction(names, mode);
        transaction.onabort = reject;
        work(transaction.objectStore("receipts"), transaction.objectStore("links"), (result) => {
          transaction.oncomplete = () => resolve(result);
        });
        database.close();
      });
    });
  }
}

/** The start of the keys of a counterparty's receipts, or of one trade's. */
export const prefixOf = (counterpartyId: string, tradeId = "") => `${counterpartyId} ${tradeId}`;

function whenDone<T>(request: IDBRequest<T>, then: (result: T) => void): void {
  request.onsuccess = () => then(request.result);
}
