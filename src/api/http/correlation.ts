import type { IncomingMessage, ServerResponse } from "node:http";
import { type Span, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import type { Context } from "hono";
import { isSaneRequestId, newRequestId } from "../../platform/request-id.ts";
import { contextOf, tracer } from "../../platform/tracing.ts";
import { withoutCopies } from "./headers.ts";
import type { HttpEnv, Route } from "./route.ts";

// The two headers by which a request is followed. Neither can refuse it: a value that is not sane is ignored.

const REQUEST_ID = "x-request-id";
/** An id this long that is a part of the request's credential was cut from it. */
const SECRET_LENGTH = 16;
const SERVER_SPAN = { kind: SpanKind.SERVER };

/** On Node's own response, so that every answer has it, whoever makes that answer. */
export function assignRequestId({ headers }: IncomingMessage, response: ServerResponse): void {
  const sent = withoutCopies(String(headers[REQUEST_ID] ?? ""));
  const isKept = isSaneRequestId(sent) && !(sent.length >= SECRET_LENGTH && headers.authorization?.includes(sent));
  response.setHeader(REQUEST_ID, isKept ? sent : newRequestId());
}

export const requestIdOf = (c: Context<HttpEnv>) => String(c.env.outgoing.getHeader(REQUEST_ID));

/** Starts the edge's span, which ends with the answer or the connection. Undefined unless an SDK records it. */
export function traceRequest(c: Context<HttpEnv>, route: Route): Span | undefined {
  const { incoming, outgoing } = c.env;
  const { traceparent } = incoming.headers;
  const parent = traceparent ? contextOf(withoutCopies(String(traceparent))) : undefined;
  const span = tracer.startSpan(`${incoming.method} ${route.path}`, SERVER_SPAN, parent);
  if (!span.isRecording()) return undefined;
  outgoing.once("close", () => {
    const { headersSent, statusCode } = outgoing;
    if (headersSent) span.setAttribute("http.response.status_code", statusCode);
    if (statusCode >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  });
  return span.setAttributes({
    "http.request.method": incoming.method,
    "http.route": route.path,
    "firmquote.request_id": requestIdOf(c),
  });
}
