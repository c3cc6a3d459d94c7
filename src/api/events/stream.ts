import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import type { Caller } from "../../access/caller.ts";
import { encodeCursor } from "../../delivery/feed/cursor.ts";
import type { FeedPage } from "../../delivery/feed/pages.ts";
import type { Follower } from "../../delivery/feed/readers.ts";
import { Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import { Refusal } from "../../platform/refusal.ts";
import { within } from "../../platform/time.ts";
import type { Api } from "../http/api.ts";
import { API_HEADERS } from "../http/respond.ts";
import type { HttpEnv } from "../http/route.ts";

export const EVENT_STREAM = "text/event-stream";

/** The key is checked as often, and an edge hears of a revocation within a second, so a stream ends within 5 s. */
const KEEP_ALIVE_MS = 3000;
/** How long an EventSource waits before it reconnects. */
const RECONNECT_MS = 500;
/** A stream reads no further while its socket is full, so a slow reader holds one page of this many events. */
export const STREAM_PAGE = 100;
/** A reader whose socket stays full for this long is cut off. */
const STALLED_MS = 30_000;
/** How long a stream waits after Postgres has failed it. */
const OUTAGE_REST_MS = 1000;
/** For each counterparty, on each edge. */
const MAX_STREAMS = 2500;

interface Needs {
  cursorKey: Buffer;
  stopping: AbortSignal;
  log: Log;
}

/**
 * The feed as server-sent events. It writes to Node's own response: Hono's helper puts two web streams in between, which
 * with thousands of readers is most of the work and the memory.
 */
export class EventStreams {
  readonly #open = new Map<string | null, number>();
  /** Streams that are at the same place share a page, and so its text. */
  readonly #texts = new WeakMap<FeedPage, Buffer>();

  constructor(
    private readonly api: Api,
    private readonly needs: Needs,
  ) {}

  /** The first message is the cursor of `announce`, if that is given: a reader that asked for `now` has none to reconnect with. */
  async serve(c: Context<HttpEnv>, caller: Caller, follower: Follower, announce: number | null): Promise<Response> {
    const { counterpartyId } = caller;
    if (counterpartyId !== null && (this.#open.get(counterpartyId) ?? 0) >= MAX_STREAMS) {
      throw new Refusal("too_many_requests", `You have ${MAX_STREAMS} streams open. Close one first.`);
    }
    const { outgoing } = c.env;
    this.#count(counterpartyId, 1);
    try {
      outgoing.writeHead(200, { ...API_HEADERS, "content-type": EVENT_STREAM, "x-accel-buffering": "no" });
      // This line joins the first message. Some clients hand a block of its own to their reader, as an empty message.
      outgoing.write(`retry: ${RECONNECT_MS}\n${announce === null ? "" : this.#cursorMessage(announce)}`);
      await this.#send(c, caller, follower);
    } catch (error) {
      // The reader reconnects, and is then told what is wrong or goes on where it was.
      if (!(error instanceof Refusal)) reportUnlessOutage(this.needs.log, "an event stream failed", error);
    } finally {
      this.#count(counterpartyId, -1);
      outgoing.end();
    }
    return RESPONSE_ALREADY_SENT;
  }

  async #send(c: Context<HttpEnv>, caller: Caller, follower: Follower): Promise<void> {
    const [{ outgoing }, { signal }] = [c.env, c.req.raw];
    while (!this.needs.stopping.aborted && !signal.aborted) {
      const page = await follower.next(KEEP_ALIVE_MS, signal).catch(restIfOutage);
      await this.api.authorize(c, [caller.role]);
      if (!page || outgoing.write(this.#textOf(page))) continue;
      const drained = once(outgoing, "drain", { signal }).catch(() => undefined);
      if (!(await within(STALLED_MS, drained))) return void outgoing.destroy();
    }
  }

  #textOf(page: FeedPage): Buffer {
    const known = this.#texts.get(page);
    if (known) return known;
    const messages = page.entries.map(({ position, event }) =>
      message(asciiJson(event), encodeCursor(this.needs.cursorKey, position)),
    );
    if (page.entries.at(-1)?.position !== page.next) messages.push(this.#cursorMessage(page.next));
    const text = Buffer.from(messages.join(""));
    this.#texts.set(page, text);
    return text;
  }

  /** Also the keep-alive. It has a name, so `onmessage` never gets it, and data, or some clients would drop its id. */
  #cursorMessage(position: number): string {
    const cursor = encodeCursor(this.needs.cursorKey, position);
    return `event: cursor\n${message(cursor, cursor)}`;
  }

  #count(counterpartyId: string | null, change: number): void {
    this.#open.set(counterpartyId, (this.#open.get(counterpartyId) ?? 0) + change);
  }
}

/** The id comes last. Some clients resume from an id once they have read its line, even if its data never comes. */
const message = (data: string, cursor: string) => `data: ${data}\nid: ${cursor}\n\n`;

/** Some clients read a stream as Latin-1, and some also end a line at U+0085, U+2028 and U+2029. */
const asciiJson = (value: object) =>
  JSON.stringify(value).replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The stream stays open, or all would reconnect at once. It sends no keep-alive, so its reader can tell. */
function restIfOutage(error: unknown): Promise<void> {
  if (error instanceof Outage) return sleep(OUTAGE_REST_MS);
  throw error;
}
