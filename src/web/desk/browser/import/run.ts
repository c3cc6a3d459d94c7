import { type CallOptions, RefusedError } from "../../../../client/index.ts";
import { isLive } from "../links/list.tsx";
import { take } from "../state/live.ts";
import type { Session } from "../state/session.ts";
import { IMPORTED, type LinkState, linkStateOf, type Seen, type Step } from "./plan.ts";

// An import keeps no record of how far it got. Each call's idempotency key follows from what the call does, so a second
// run, in any tab, repeats the first one's calls and gets the same links.

/** A browser has six connections to a host, and the feed and Halt need theirs. */
const AT_ONCE = 3;

export interface Result {
  step: Step;
  /** Its line in the file. */
  link?: { url: string; createdAt: string };
  /** Whether it was left alone for having a link. */
  hasLink?: boolean;
  refusal?: unknown;
}

export async function readBooks(session: Session, options: CallOptions): Promise<Seen> {
  const [counterparties, links] = await Promise.all([
    take(Infinity, session.client.listCounterparties({ limit: 1000 }, options)),
    standingLinks(session, {}, options),
  ]);
  return { counterparties, links };
}

async function standingLinks({ client }: Session, filter: { counterpartyId?: string }, options: CallOptions) {
  const links = await take(Infinity, client.listLinks({ ...filter, standing: true, limit: 1000 }, options));
  return links.filter((link) => isLive(link, client.serverTime()));
}

interface RunOptions {
  signal: AbortSignal;
  /** Whose links go in the file. */
  linked: LinkState[];
  onProgress(count: number): void;
}

/** A refusal of one row stops no other. It rejects if it is stopped, or the key is refused. */
export async function runImport(session: Session, steps: Step[], options: RunOptions): Promise<Result[]> {
  const results: Result[] = [];
  const waiting = steps.values();
  async function work() {
    for (const step of waiting) {
      const result = await carryOut(session, step, options).catch((error) => {
        if (error instanceof RefusedError && error.code !== "unauthorized") return { refusal: error };
        throw error;
      });
      options.onProgress(results.push({ step, ...result }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return results.sort((a, b) => a.step.row - b.step.row);
}

async function carryOut(session: Session, { id, put, isNew, link }: Step, { signal, linked }: RunOptions) {
  if (put) await session.client.putCounterparty(id, put, { signal, idempotencyKey: session.keyFor("import", id, put) });
  if (!linked.includes(link)) return { hasLink: link !== "none" };
  // A colleague may have made it a link since the preview. Had one created it, the PUT would have been refused.
  const live = isNew ? [] : await standingLinks(session, { counterpartyId: id }, { signal });
  if (linkStateOf(live, session.me.keyId) === "held") return { hasLink: true };
  return { link: await importedLink(session, id, signal) };
}

/** Goes through the links that this key's imports have made for it, to the one that works or a new one. */
async function importedLink(session: Session, counterpartyId: string, signal: AbortSignal) {
  for (let nth = 1; ; nth++) {
    const idempotencyKey = session.keyFor("imported link", counterpartyId, nth);
    const wanted = { counterpartyId, label: IMPORTED };
    const { url, createdAt } = await session.client.createLink(wanted, { signal, idempotencyKey });
    if (url) return { url, createdAt };
  }
}
