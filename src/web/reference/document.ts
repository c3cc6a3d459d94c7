import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { LinkSchema } from "../../access/links.ts";
import { PROBLEM_CONTENT } from "../../api/http/openapi.ts";
import type { HttpEnv } from "../../api/http/route.ts";
import { EventSchema } from "../../books/events/event.ts";
import { AdjustmentSchema } from "../../books/limits/adjustment.ts";
import { RelaySummarySchema } from "../../delivery/relays/events.ts";
import { WebhookSummarySchema } from "../../delivery/webhooks/events.ts";

const DESCRIPTION = `
A desk issues quotes, and a counterparty accepts them. An accept is binding and may arrive any number of times: it makes
one trade, and every repeat gets the first outcome.

# Repeats

An accept's idempotency key is the quote's \`token\`. Every other change takes an \`Idempotency-Key\` header: make a new
one for each decision, and send the same one with its retries. Keys never expire.

A 202, a 429, any 5xx, a time-out and a lost connection all mean that the outcome is not known. Send the same request
again.

# Conventions

- Send your key as \`Authorization: Bearer KEY\`. Its role is \`desk\`, \`counterparty\` or \`ops\`. A link's secret
  is a key with the role \`standing_link\`, or \`link\` if it is to a quote.
- Bodies are JSON of at most 2 MiB. A field that is not known is refused.
- Decimals are exact, with up to 18 digits on each side of the point. Send them as strings.
- Times are RFC 3339 with an offset, and are answered in UTC.
- \`side\` is always the counterparty's side.
- A list is \`{data, next}\`. Pass \`next\` as \`after\` until it is null.
- A \`GET\` whose \`Accept\` header allows none of its formats gets 406.
- An error is \`application/problem+json\`, with a stable \`code\`.
`.trim();

const TAGS = {
  Accepts: "A counterparty takes a quote, and learns the outcome.",
  Quotes: "Prices that the desk stands behind until they expire.",
  Requests: "A counterparty asks for a price, and the desk answers with quotes.",
  Prices: "What the desk offers one counterparty in one instrument: set by name, and moved in one step.",
  Links: "Pages on which a person accepts: to one quote, or standing for all of a counterparty's.",
  Halts: "A stop to all quoting and matching, for everyone or for a counterparty or an instrument.",
  Trades: "What accepts and matched orders book. Only the desk changes one.",
  Settlements: "Who owes what, and settling many trades at once.",
  Orders: "A counterparty names its price, and the desk matches or declines it.",
  Events: "A record of every change, committed with it.",
  Webhooks: "Events, pushed to a URL.",
  Relays: "Accepts that arrive by way of a webhook service.",
  Counterparties: "Who may trade, and on how much credit.",
  Instruments: "The desk's positions and their limits.",
  Keys: "API keys, and the scopes that say what each may change.",
  Ops: "The health of the service.",
};

const json = (description: string, schema: z.ZodType) => ({ description, content: { "application/json": { schema } } });

/** The routes that are declared on the API, and the few things beside them that a program can use. */
export function buildDocument(app: OpenAPIHono<HttpEnv>) {
  const registry = app.openAPIRegistry;
  registry.registerComponent("securitySchemes", "bearer", {
    type: "http",
    scheme: "bearer",
    description: "An API key, or the secret of a link.",
  });

  // No route answers with these, and events refer to them by name.
  registry.register("Adjustment", AdjustmentSchema);
  registry.register(
    "LinkSummary",
    z.object(LinkSchema.shape).partial().required({ counterpartyId: true, quoteId: true }).openapi({
      description: "A link. One from release 0.2.0 or earlier has only `counterpartyId` and `quoteId`.",
    }),
  );
  registry.register("RelaySummary", RelaySummarySchema);
  registry.register("WebhookSummary", WebhookSummarySchema);

  const probe = { tags: ["Ops"], method: "get" as const, security: [] };
  const readiness = z.object({ postgres: z.boolean(), redis: z.boolean() });
  registry.registerPath({
    ...probe,
    operationId: "getHealth",
    path: "/healthz",
    summary: "Whether the process lives",
    responses: { 200: json("It does.", z.object({ status: z.literal("ok") })) },
  });
  registry.registerPath({
    ...probe,
    operationId: "getReadiness",
    path: "/readyz",
    summary: "Which stores work",
    responses: { 200: json("At least one works.", readiness), 503: json("Neither works.", readiness) },
  });
  registry.registerPath({
    ...probe,
    operationId: "getMetrics",
    path: "/metrics",
    summary: "Metrics for Prometheus",
    description: "For: ops.",
    security: [{ bearer: [] }],
    responses: {
      200: { description: "In Prometheus's text format.", content: { "text/plain": { schema: z.string() } } },
      401: { description: "No valid credential.", content: PROBLEM_CONTENT },
      403: { description: "Not an ops key.", content: PROBLEM_CONTENT },
      503: { description: "The key cannot be checked.", content: PROBLEM_CONTENT },
    },
  });

  registry.registerWebhook({
    operationId: "receiveEvent",
    tags: ["Webhooks"],
    method: "post",
    path: "event",
    summary: "What your webhook is sent",
    description: "Signed as in Standard Webhooks. An event comes at least once, always with the same `webhook-id`.",
    security: [],
    request: {
      headers: z.object({ "webhook-id": z.uuid(), "webhook-timestamp": z.string(), "webhook-signature": z.string() }),
      body: { required: true, ...json("The event.", EventSchema) },
    },
    responses: {
      "2XX": { description: "Delivered." },
      410: { description: "The webhook is disabled." },
      default: { description: "It is sent again later." },
    },
  });

  return app.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "firmquote", version: "1", description: DESCRIPTION },
    tags: Object.entries(TAGS).map(([name, description]) => ({ name, description })),
  });
}
