import type { Applied } from "../../arrival/accepts/batch.ts";
import type { Reason } from "../../arrival/accepts/outcome.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import type { Refusal } from "../../platform/refusal.ts";
import { WriteBehind } from "../../platform/write-behind.ts";
import { REFUSED_ACCEPTS_KEPT, type Tally, writeTallies } from "./tallies.ts";

const LIMITS = new Set<Reason | null | undefined>(["fill_limit", "credit_limit", "position_limit"]);
const MAX_DETAIL = 200;

/** A counterparty, and the key, link or relay under which it called. */
export interface Origin {
  counterpartyId: string;
  credentialId: string;
}

/** Counts in memory what counterparties do. Edges tell it of calls, and workers of outcomes. */
export class ActivityRecorder extends WriteBehind<Tally> {
  constructor(postgres: Postgres, log: Log) {
    super("recording the activity of counterparties", log, {
      create: (id) => ({ id, refusals: new Map(), refusedAccepts: new Map() }),
      // Each process sees only a part of a run of failures, so the parts must meet soon.
      isUrgent: ({ refusals, failures, passedAt }) => refusals.size > 0 || Boolean(failures ?? passedAt),
      write: (tallies) => postgres.transaction(async (tx) => writeTallies(tx, tallies)),
    });
  }

  noteCall(counterpartyId: string): void {
    this.entryOf(counterpartyId).seenAt = Date.now();
  }

  /** `quoteIds` are those of the accepts that were refused, as far as they are known. */
  noteRefusal({ counterpartyId, credentialId }: Origin, { code, message }: Refusal, quoteIds: string[]): void {
    const [tally, now] = [this.entryOf(counterpartyId), Date.now()];
    tally.seenAt = now;
    tally.refusals.set(code, more(tally.refusals.get(code), 1, now));
    let detail: string | undefined;
    for (const quoteId of quoteIds) {
      const name = `${quoteId} ${code}`;
      const earlier = tally.refusedAccepts.get(name);
      if (!earlier && tally.refusedAccepts.size >= REFUSED_ACCEPTS_KEPT) continue;
      detail ??= fitToStore(message);
      tally.refusedAccepts.set(name, { ...more(earlier, 1, now), credentialId, detail });
    }
  }

  /** Adds accepts to the run that `counterparty_failing` judges. */
  noteFailures(counterpartyId: string, count: number, now = Date.now()): void {
    const tally = this.entryOf(counterpartyId);
    tally.failures = more(tally.failures, count, now);
  }

  noteOutcomes({ decided, repeated }: Applied): void {
    const now = Date.now();
    const pass = (id: string) => Object.assign(this.entryOf(id), { passedAt: now, failures: undefined });
    // A repeat that gets its outcome shows that accepts get through. Reading one for each counterparty is enough.
    for (const [id, body] of new Map(repeated.map(({ counterpartyId, body }) => [counterpartyId, body]))) {
      if (body && !LIMITS.has(JSON.parse(body).reason)) pass(id);
    }
    for (const { counterpartyId, reason } of decided) {
      if (LIMITS.has(reason)) this.noteFailures(counterpartyId, 1, now);
      else pass(counterpartyId);
    }
  }
}

const more = (earlier: Tally["failures"], count: number, now: number) => ({
  count: (earlier?.count ?? 0) + count,
  firstAt: earlier?.firstAt ?? now,
  lastAt: now,
});

/** A refusal may quote the names in a body. No field's name is as long as a secret, so each word that long is left out. */
function fitToStore(detail: string): string {
  const text = detail.replace(/fq[ktl][\w-]*|[\w-]{20,}/gi, "…").replace(/\p{C}/gu, " ");
  // A copy, since a slice would keep the whole text in memory.
  return Buffer.from(text.slice(0, MAX_DETAIL)).toString();
}
