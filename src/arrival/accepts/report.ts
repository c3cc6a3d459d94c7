import { groupBy } from "../../platform/collections.ts";
import type { Log } from "../../platform/log.ts";
import { startChild } from "../../platform/tracing.ts";
import type { PendingAccept } from "../inbox/record.ts";
import type { Applied } from "./batch.ts";
import { periodsOf } from "./waits.ts";

// What a worker's logs and traces say of a batch, once it is committed.

/** A span names this many of its quotes. The log names all. */
const QUOTES_PER_SPAN = 10;

/** When a batch's transaction began and had committed, by this machine's clock. */
export interface Timing {
  began: number;
  committed: number;
  /** How far this machine's clock is ahead of the clock of `receivedAt`. */
  skewMs: number;
}

export function logBatch(log: Log, applied: Applied): void {
  const { decided, decidedAt } = applied;
  const requestIds = [...new Set(decided.flatMap(({ attempt }) => attempt.rid ?? []))];
  log.info({ ...idsByResult(applied), requestIds }, "accepts decided");

  const slow = decided
    .filter(({ waits }) => waits)
    .map(({ quoteId, attempt, waits }) => {
      const periods = periodsOf(attempt.receivedAt, waits, Date.parse(decidedAt));
      return { quoteId, requestId: attempt.rid, ...periods.reduce((a, b) => (b.ms > a.ms ? b : a)) };
    });
  for (const [reason, these] of groupBy(slow, (accept) => accept.reason)) {
    const [quoteIds, requestIds] = [these.map(({ quoteId }) => quoteId), these.map(({ requestId }) => requestId)];
    log.info({ reason, longestMs: Math.max(...these.map(({ ms }) => ms)), quoteIds, requestIds }, "accepts waited");
  }
}

/**
 * Adds the waits and the transaction to the trace of each request that has an accept in the batch. Each gets spans of
 * its own, which name only its own quotes. Accepts of one request that waited alike share theirs.
 */
export function traceBatch(accepts: PendingAccept[], applied: Applied, { began, committed, skewMs }: Timing): void {
  const hasTrace = ({ traceparent }: { traceparent?: string }) => traceparent !== undefined;
  if (!accepts.some(({ attempts }) => attempts.some(hasTrace))) return;
  const results = new Map(
    Object.entries(idsByResult(applied)).flatMap(([result, ids]) => ids.map((id) => [id, result] as const)),
  );
  const traced = accepts.flatMap(({ quoteId, attempts, waits }) =>
    attempts.flatMap(({ traceparent, receivedAt }) =>
      traceparent && results.has(quoteId) ? { quoteId, traceparent, receivedAt, waits } : [],
    ),
  );
  for (const alike of groupBy(traced, ({ traceparent, waits }) => JSON.stringify([traceparent, waits])).values()) {
    const [first] = alike;
    if (!first) continue;
    const quoteIds = alike.map(({ quoteId }) => quoteId);
    const about = { "firmquote.accepts": alike.length, "firmquote.quote_ids": quoteIds.slice(0, QUOTES_PER_SPAN) };
    for (const { since, ms, reason } of periodsOf(first.receivedAt, first.waits, began - skewMs)) {
      const attributes = { ...about, "firmquote.wait.reason": reason };
      startChild(first.traceparent, "queue wait", attributes, since + skewMs).end(since + skewMs + ms);
    }
    const outcome = {
      "firmquote.results": [...new Set(quoteIds.map((id) => results.get(id)))],
      "firmquote.batch_size": accepts.length,
    };
    startChild(first.traceparent, "transaction", { ...about, ...outcome }, began).end(committed);
  }
}

function idsByResult({ decided, repeated, unknown, dropped }: Applied): Record<string, string[]> {
  const quoteIds: Record<string, string[]> = {};
  function note(result: string, quoteId: string) {
    quoteIds[result] ??= [];
    quoteIds[result].push(quoteId);
  }
  for (const { reason, quoteId } of decided) note(reason ?? "accepted", quoteId);
  for (const [result, accepts] of Object.entries({ repeated, unknown, dropped })) {
    for (const { quoteId } of accepts) note(result, quoteId);
  }
  return quoteIds;
}
