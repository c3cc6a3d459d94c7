import { type RouteConfig, z } from "@hono/zod-openapi";
import { Refusal, type RefusalCode } from "../../platform/refusal.ts";
import { formatsOf, MEDIA_TYPES } from "./formats.ts";
import { PROBLEMS, ProblemSchema, problemOf } from "./problem.ts";
import type { Route } from "./route.ts";

const SUCCESSES: Record<string, string> = {
  200: "Done.",
  201: "Created.",
  202: "Recorded; the outcome is not known yet.",
};

const CSV_NOTE =
  "With `Accept: text/csv` it streams the whole list, as of one moment, and takes no `after` or `limit`.";

export const PROBLEM_CONTENT = { "application/problem+json": { schema: ProblemSchema } };

const header = (description: string) => ({ description, schema: { type: "string" as const } });
const RETRY_AFTER = { "Retry-After": header("Seconds to wait before sending the same request again.") };
const CHALLENGE = { "WWW-Authenticate": header("Always `Bearer`.") };
const REPLAYED = { "Idempotent-Replayed": header("`true` in the answer to a repeat.") };
const REQUEST_ID = { "X-Request-Id": header("The request's own if that is sane, or a new one.") };

const answerHeadersOf = (route: Route, status: number) => ({ ...REQUEST_ID, ...statusHeadersOf(route, status) });

/** The headers that come with a status. */
function statusHeadersOf({ idempotencyKey, forRelays }: Route, status: number) {
  if (status === 202) return { Location: header("Where to poll for the outcome.") };
  if (status === 401) return CHALLENGE;
  if (status === 429 || status === 503) return forRelays ? undefined : RETRY_AFTER;
  return idempotencyKey && (status < 300 || status === 409) ? REPLAYED : undefined;
}

/** A route's entry in the OpenAPI document. */
export function describeRoute(route: Route): RouteConfig {
  const { name, tag, summary, description, method, path, roles, params, query } = route;
  const body = route.body ?? route.documentedBody;
  const scopes: Record<string, string | readonly string[] | undefined> = route.scopes ?? {};
  const callers = roles.map((role) =>
    scopes[role] ? `${role} (with the scope \`${[scopes[role]].flat().join("` or `")}\`)` : role,
  );
  const who = roles.length > 0 ? `For: ${callers.join(", ")}.` : undefined;
  return {
    operationId: name,
    tags: [tag],
    summary,
    description: [description, route.csv && CSV_NOTE, who].filter(Boolean).join("\n\n"),
    method,
    path,
    security: roles.length > 0 ? [{ bearer: [] }] : route.takesKey ? [{ bearer: [] }, {}] : [],
    request: {
      params,
      query,
      headers: headersOf(route),
      body: body && { required: !body.safeParse({}).success, content: { "application/json": { schema: body } } },
    },
    responses: { ...successesOf(route), ...refusalsOf(route) },
  };
}

function headersOf({ idempotencyKey, prefer, headers = {} }: Route) {
  const key = z.string().openapi({
    description: "1 to 255 printable characters: new for each decision, and the same for its retries.",
    example: "7d3e1c52-9a4b-4f60-b1d8-2c5e8f0a6b97",
  });
  return z.object({
    ...(idempotencyKey && { "Idempotency-Key": idempotencyKey === "required" ? key : key.optional() }),
    ...(prefer && { Prefer: z.string().optional().openapi({ description: prefer, example: "wait=10" }) }),
    ...Object.fromEntries(
      Object.entries(headers).map(([name, description]) => [name, z.string().optional().openapi({ description })]),
    ),
  });
}

function successesOf(route: Route) {
  return Object.fromEntries(
    Object.entries(route.answers).map(([status, schema]) => [
      status,
      {
        description: SUCCESSES[status] ?? "",
        headers: answerHeadersOf(route, Number(status)),
        content: Object.fromEntries(
          formatsOf(route).map((format) => [MEDIA_TYPES[format], { schema: format === "json" ? schema : z.string() }]),
        ),
      },
    ]),
  );
}

function refusalsOf(route: Route) {
  const codes = new Set<RefusalCode>(route.problems).add("internal");
  if (!route.forRelays) codes.add("too_many_requests");
  // A route that asks for a key refuses any query that it does not know.
  if (route.body || route.query || route.roles.length > 0) codes.add("invalid_request");
  if (route.method === "get") codes.add("not_acceptable");
  if (route.body) codes.add("too_large").add("unsupported_encoding");
  if (route.params) codes.add("not_found");
  if (route.roles.length > 0) codes.add("unauthorized").add("forbidden").add("unavailable");
  if (route.idempotencyKey) codes.add("idempotency_key_reused");
  if (route.idempotencyKey === "required") codes.add("idempotency_key_required");

  const statuses = new Set([...codes].map((code) => PROBLEMS[code][0]));
  return Object.fromEntries(
    [...statuses].map((status) => {
      const these = [...codes].filter((code) => PROBLEMS[code][0] === status);
      const description = these.map((code) => `\`${code}\`: ${PROBLEMS[code][1]}.`).join(" ");
      const examples = Object.fromEntries(
        these.map((code) => [code, { value: problemOf(new Refusal(code, `${PROBLEMS[code][1]}.`).toJSON()) }]),
      );
      const content = { "application/problem+json": { schema: ProblemSchema, examples } };
      return [status, { description, headers: answerHeadersOf(route, status), content }];
    }),
  );
}
