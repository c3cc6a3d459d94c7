import { type Caller, LINK_ROLES } from "../access/caller.ts";
import { quotesInReachOf, reaches } from "../access/reach.ts";
import { scoped, sees } from "../access/visibility.ts";
import { refuseLookalikeFilter } from "../books/limits/symbols.ts";
import { quotesCsv } from "../books/quotes/csv.ts";
import { PruneSchema } from "../books/quotes/pruned.ts";
import { QUOTE_STATUSES, type Quote, QuoteSchema } from "../books/quotes/quote.ts";
import { findQuotes, listQuotes, type QuoteFilter } from "../books/quotes/store.ts";
import { withToken } from "../books/quotes/token.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, instrument, object, reference, time, uuid, word } from "../platform/schema/fields.ts";
import { order, page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Signer } from "../platform/signer.ts";
import type { Api } from "./http/api.ts";
import type { Exports } from "./http/exports.ts";

const tag = "Quotes";

interface Needs {
  postgres: Postgres;
  signer: Signer;
  exports: Exports;
}

export function quoteReadRoutes(api: Api, { postgres, signer, exports }: Needs): void {
  const show = (caller: Caller, quote: Quote) => (caller.role === "ops" ? quote : withToken(signer, quote));

  /** A link to a quote is told of no lookalike, which would name a quote outside its reach. */
  async function filterFor(caller: Caller, query: QuoteFilter): Promise<QuoteFilter> {
    if (caller.role === "link") return { ...scoped(caller, query), among: quotesInReachOf(caller) };
    await refuseLookalikeFilter(postgres, caller.counterpartyId, query.instrument ?? undefined);
    return scoped(caller, query);
  }

  // Only an event holds one.
  api.app.openAPIRegistry.register("Prune", PruneSchema);

  api.read(
    {
      name: "listQuotes",
      tag,
      summary: "List quotes, oldest first",
      description: "A link gets those that it reaches.",
      method: "get",
      path: "/v1/quotes",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      query: object({
        status: word(QUOTE_STATUSES).optional(),
        counterpartyId: counterpartyId.optional(),
        instrument: instrument.optional(),
        reference: reference.optional(),
        groupId: uuid.optional(),
        origin: word(["issue", "tick"]).optional().openapi({
          description:
            "`tick`: only the sides of prices. `issue`: all others. It needs the status `open` or `closing`.",
        }),
        from: time.optional().openapi({ description: "Issued at or after this." }),
        to: time.optional().openapi({ description: "Issued before this." }),
        order,
        ...pagingById,
        // No index has the origin, so a search of ended quotes could read every tick that was ever sent.
      }).refine(({ origin, status }) => !origin || status === "open" || status === "closing", {
        path: ["origin"],
        message: "needs the status open or closing",
      }),
      answers: { 200: pageOf(QuoteSchema) },
    },
    async ({ query, caller }) => {
      const quotes = await listQuotes(postgres, await filterFor(caller, query));
      return page(
        quotes.map((quote) => show(caller, quote)),
        query.limit,
        ({ id }) => id,
      );
    },
    async (request) => {
      const { caller, query } = request;
      return exports.send(request, quotesCsv(await request.turn(() => filterFor(caller, query))));
    },
  );

  api.read(
    {
      name: "getQuote",
      tag,
      summary: "Read a quote",
      method: "get",
      path: "/v1/quotes/{id}",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params: object({ id: uuid }),
      answers: { 200: QuoteSchema },
    },
    async ({ params, caller }) => {
      const [quote] = await postgres.run(findQuotes([params.id]));
      const isVisible = quote && sees(caller, quote.counterpartyId) && (await reaches(postgres, caller, quote.id));
      return show(caller, found(isVisible && quote, "quote"));
    },
  );
}
