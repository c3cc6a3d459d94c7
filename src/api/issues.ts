import { z } from "@hono/zod-openapi";
import { QuoteSchema } from "../books/quotes/quote.ts";
import { issueQuote, issueQuotes } from "../commands/quotes.ts";
import type { Api } from "./http/api.ts";

const common = {
  tag: "Quotes",
  method: "post",
  problems: ["wrong_state", "halted", "out_of_bounds", "credit_limit", "position_limit", "pruned"],
} as const;

export function issueRoutes(api: Api): void {
  api.command(issueQuote, {
    ...common,
    summary: "Issue a quote",
    description: "Limits are checked when it is accepted, or with `reserve` now.",
    path: "/v1/quotes",
    answers: { 201: QuoteSchema },
  });

  api.command(issueQuotes, {
    ...common,
    summary: "Issue up to 1,000 quotes, all or none",
    path: "/v1/quotes/batch",
    problems: [...common.problems, "crossed"],
    answers: { 201: z.object({ quotes: z.array(QuoteSchema) }) },
  });
}
