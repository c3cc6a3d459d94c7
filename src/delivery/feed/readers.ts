import { setImmediate as nextTurn } from "node:timers/promises";
import type { FeedWatcher } from "../../books/events/watcher.ts";
import { batched } from "../../platform/batch.ts";
import { groupBy } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Turn } from "../../platform/lanes.ts";
import type { FeedPage, PageRequest } from "./pages.ts";

/** How many distinct pages one party may have in the shared read. Its further pages queue in its lane. */
const SHARED_PAGES = 8;

/** One long poll's or stream's way through the feed. */
export interface Follower {
  /** The next page. At the end of the feed it waits for an event, and gives an empty page if none comes in time. */
  next(ms: number, signal: AbortSignal): Promise<FeedPage>;
}

/**
 * Reads the feed for all of an edge's long polls and streams. Readers woken by a new event share one read. Readers
 * that are behind take turns in their own lanes, and so delay nobody else's prices. Readers that ask for the same page
 * get the same object.
 */
export class FeedReaders {
  /** A reader may join only a read that has not begun. A running read may miss the event that woke that reader. */
  readonly #queued = new Map<string, Promise<FeedPage>>();
  readonly #readShared = batched((requests: PageRequest[]) => this.#readDistinct(requests));

  constructor(
    private readonly readPages: (requests: PageRequest[]) => Promise<FeedPage[]>,
    private readonly feedWatcher: FeedWatcher,
  ) {}

  follow(start: PageRequest, turn: Turn): Follower {
    const watch = this.feedWatcher.watch(start.counterpartyId);
    let { after } = start;
    let behind = true;
    return {
      next: async (ms, signal) => {
        if (!behind && !(await watch.next(ms, signal))) return { entries: [], next: after, more: false };
        const request = { ...start, after };
        const reading = behind
          ? this.#catchUp(request, turn)
          : this.#readShared([request]).then(([page]) => page ?? this.#catchUp(request, turn));
        // Should the read fail, the next call must not wait for a wake-up that has come already.
        behind = true;
        const page = assertDefined(await reading);
        [after, behind] = [page.next, page.more];
        return page;
      },
    };
  }

  #catchUp(request: PageRequest, turn: Turn): Promise<FeedPage> {
    const key = keyOf(request);
    const read = async () => {
      await nextTurn();
      this.#queued.delete(key);
      return assertDefined((await this.readPages([request]))[0]);
    };
    const page: Promise<FeedPage> =
      this.#queued.get(key) ?? turn(read).finally(() => this.#queued.get(key) === page && this.#queued.delete(key));
    this.#queued.set(key, page);
    return page;
  }

  async #readDistinct(requests: PageRequest[]): Promise<(FeedPage | undefined)[]> {
    const distinct = [...new Map(requests.map((request) => [keyOf(request), request])).values()];
    const byReader = groupBy(distinct, (request) => request.counterpartyId);
    const shared = [...byReader.values()].flatMap((own) => own.slice(0, SHARED_PAGES));
    const pages = await this.readPages(shared);
    const byKey = new Map(shared.map((request, i) => [keyOf(request), pages[i]]));
    return requests.map((request) => byKey.get(keyOf(request)));
  }
}

const keyOf = (request: PageRequest) => JSON.stringify(request);
