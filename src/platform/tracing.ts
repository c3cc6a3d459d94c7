import {
  type Attributes,
  type Context,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { Outage } from "./errors.ts";
import { isLockTimeout } from "./postgres/errors.ts";
import { Refusal } from "./refusal.ts";

// Spans go through OpenTelemetry's API, which does nothing until a user loads an SDK.
//
// No span is ever made the active one, since callers share trips and transactions. A span's parent is passed along as
// a W3C `traceparent`, within a process as between processes, and only if that parent is being recorded. So work that
// has no `traceparent` pays nothing.
//
// No attribute may hold a path, a query, a body or an error's message: any of those can quote a secret.

export const tracer = trace.getTracer("firmquote");

/** What ties a piece of work to the request that asked for it. */
export interface Correlation {
  requestId: string;
  /** Of the edge's span, if that is being recorded. */
  traceparent: string | undefined;
}

/** A version after 00 may add fields, and ff is no version. */
const TRACEPARENT = /^(?!ff|00.{54})[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(?:$|-)/;

/** The context in which to start a child of this span. Undefined if the text is malformed. */
export function contextOf(traceparent: string): Context | undefined {
  const [, traceId = "", spanId = "", flags = ""] = TRACEPARENT.exec(traceparent) ?? [];
  const parent = { traceId, spanId, traceFlags: Number.parseInt(flags, 16) & TraceFlags.SAMPLED, isRemote: true };
  return isSpanContextValid(parent) ? trace.setSpanContext(ROOT_CONTEXT, parent) : undefined;
}

export function traceparentOf(span: Span): string {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return `00-${traceId}-${spanId}-0${traceFlags & TraceFlags.SAMPLED}`;
}

/** `startTime` is in milliseconds since the epoch, and is now unless it is given. */
export const startChild = (traceparent: string, name: string, attributes: Attributes, startTime?: number): Span =>
  tracer.startSpan(name, { attributes, startTime }, contextOf(traceparent) ?? ROOT_CONTEXT);

/** Runs one try of a command's transaction, from the wait for a connection to the commit, in a span if it has a parent. */
export async function traceCommand<T>(
  traceparent: string | undefined,
  command: string,
  transaction: () => Promise<T>,
): Promise<T> {
  if (!traceparent) return transaction();
  const span = startChild(traceparent, "transaction", { "firmquote.command": command });
  try {
    return await transaction();
  } catch (error) {
    span.setAttribute("error.type", typeOf(error));
    if (!(error instanceof Refusal)) span.setStatus({ code: SpanStatusCode.ERROR });
    throw error;
  } finally {
    span.end();
  }
}

function typeOf(error: unknown): string {
  if (error instanceof Refusal) return error.code;
  if (isLockTimeout(error)) return "lock_timeout";
  return error instanceof Outage ? "unavailable" : "internal";
}

interface Provider {
  getDelegate?(): Provider;
  shutdown?(): Promise<void>;
}

/** Has the SDK send the spans that it still holds. The API has no call for that, but an SDK's provider has `shutdown`. */
export async function flushSpans(): Promise<void> {
  const registered = trace.getTracerProvider() as Provider;
  await (registered.getDelegate?.() ?? registered).shutdown?.();
}
