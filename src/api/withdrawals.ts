import { z } from "@hono/zod-openapi";
import { listPendingWithdrawals, PendingWithdrawalSchema } from "../arrival/withdrawals/pending.ts";
import type { WithdrawalRecords } from "../arrival/withdrawals/records.ts";
import { HaltSchema } from "../books/quotes/halts.ts";
import { QuoteSchema, ReplacementItem } from "../books/quotes/quote.ts";
import { QuoteRequestSchema } from "../books/requests/request.ts";
import { cancelQuote, cancelRequest, declineQuote, declineRequest } from "../commands/withdrawals/named.ts";
import { replaceQuote, replaceQuotes } from "../commands/withdrawals/replaces.ts";
import { cancelQuotes, startHalt } from "../commands/withdrawals/scopes.ts";
import { object, word } from "../platform/schema/fields.ts";
import { paging } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";
import { ProblemSchema } from "./http/problem.ts";
import { respond } from "./http/respond.ts";

const common = { tag: "Quotes", method: "post" } as const;

const ARRIVAL =
  "An accept that arrived first wins. A 503 with `recorded: true` means that this will still take effect, as of its arrival.";

const ReplaceErrorSchema = ProblemSchema.pick({ code: true, detail: true, errors: true, quote: true })
  .extend({ status: z.literal("error") })
  .openapi("ReplaceError");

const TallySchema = z
  .object({
    cancelled: z.int().openapi({ example: 12 }),
    acceptedFirst: z
      .int()
      .openapi({ description: "Live quotes that an undecided accept had reached first.", example: 0 }),
  })
  .openapi("MassCancelled");

export function withdrawalRoutes(api: Api, { records }: { records: WithdrawalRecords }): void {
  api.command(cancelQuote, {
    ...common,
    summary: "Cancel a quote",
    description: `Once this has answered 200, the quote never trades. Cancelling it again is no error. ${ARRIVAL}`,
    path: "/v1/quotes/{id}/cancel",
    answers: { 200: QuoteSchema },
    problems: ["wrong_state", "pruned"],
  });

  api.command(replaceQuote, {
    ...common,
    summary: "Replace a quote with a new one",
    description: `The expiry is required; other terms that are left out are kept. The new quote has a new token. If it is refused with a 409, the old quote is cancelled all the same. ${ARRIVAL} It then only cancels.`,
    path: "/v1/quotes/{id}/replace",
    answers: { 201: QuoteSchema },
    problems: ["wrong_state", "halted", "expired", "out_of_bounds", "credit_limit", "position_limit", "pruned"],
  });

  api.app.openAPIRegistry.register("Replacement", ReplacementItem);
  api.command(replaceQuotes, {
    ...common,
    summary: "Replace up to 1,000 quotes",
    description: `Results come in order, and one that fails spoils no other. An item that fails cancels its quote, if its \`id\` can be read. ${ARRIVAL} It then only cancels.`,
    path: "/v1/quotes/replace",
    answers: { 200: z.object({ results: z.array(z.union([QuoteSchema, ReplaceErrorSchema])) }) },
    problems: ["pruned"],
  });

  api.command(declineQuote, {
    ...common,
    summary: "Decline a quote",
    description: `Once this has answered 200, the quote never trades. Declining it again is no error. ${ARRIVAL}`,
    path: "/v1/quotes/{id}/decline",
    answers: { 200: QuoteSchema },
    problems: ["wrong_state", "pruned"],
  });

  const endsRequest = {
    tag: "Requests",
    method: "post",
    description: `Its live quotes are cancelled. Send an Idempotency-Key: with none, a delayed copy of a call that got 409 withdraws quotes that were issued since. ${ARRIVAL}`,
    answers: { 200: QuoteRequestSchema },
    problems: ["wrong_state"],
  } as const;

  api.command(declineRequest, {
    ...endsRequest,
    summary: "Decline a request",
    path: "/v1/requests/{id}/decline",
  });

  api.command(cancelRequest, {
    ...endsRequest,
    summary: "Cancel your request",
    path: "/v1/requests/{id}/cancel",
  });

  api.command(cancelQuotes, {
    ...common,
    summary: "Cancel all live quotes, or those of a counterparty or an instrument",
    description: `It takes effect at once, and answers when it has ended them all. ${ARRIVAL}`,
    path: "/v1/quotes/cancel",
    answers: { 200: TallySchema },
  });

  api.command(startHalt, {
    ...common,
    tag: "Halts",
    summary: "Halt trading",
    description: `A mass cancel that stays: until it is lifted, nothing in its scope is issued, replaced, ordered or matched. ${ARRIVAL}`,
    path: "/v1/halts",
    answers: { 201: HaltSchema },
  });

  api.route(
    {
      name: "listWithdrawals",
      tag: "Ops",
      summary: "List the withdrawals that are recorded and not done, oldest first",
      description: "Each holds up the later accepts that it covers. It answers while Postgres is down.",
      method: "get",
      path: "/v1/withdrawals",
      roles: ["desk", "ops"],
      query: object({
        status: word(["pending"]).optional().openapi({ description: "Only those that are pending are kept." }),
        ...paging(z.coerce.number()),
      }),
      answers: { 200: pageOf(PendingWithdrawalSchema) },
    },
    async ({ query }) => respond(200, JSON.stringify(await listPendingWithdrawals(records, query))),
  );
}
