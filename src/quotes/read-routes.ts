import type { Api } from "../http/api.ts";
import { type Caller, scoped, sees } from "../http/caller.ts";
import { counterpartyId, instrument, object, reference, uuid, word } from "../http/fields.ts";
import { page, pagingById } from "../http/paging.ts";
import { found } from "../http/problem.ts";
import { pageOf } from "../http/shapes.ts";
import type { Stores } from "../stores.ts";
import { QUOTE_STATUSES, type Quote, QuoteSchema } from "./quote.ts";
import { findQuotes, listQuotes } from "./store.ts";
import { withToken } from "./token.ts";

const tag = "Quotes";

export function quoteReadRoutes(api: Api, { postgres, signer }: Stores): void {
  const show = (caller: Caller, quote: Quote) => (caller.role === "ops" ? quote : withToken(signer, quote));

  api.read(
    {
      name: "listQuotes",
      tag,
      summary: "List quotes, oldest first",
      method: "get",
      path: "/v1/quotes",
      roles: ["desk", "ops", "counterparty"],
      query: object({
        status: word(QUOTE_STATUSES).optional(),
        counterpartyId: counterpartyId.optional(),
        instrument: instrument.optional(),
        reference: reference.optional(),
        ...pagingById,
      }),
      answers: { 200: pageOf(QuoteSchema) },
    },
    async ({ query, caller }) => {
      const quotes = await listQuotes(postgres, scoped(caller, query));
      return page(
        quotes.map((quote) => show(caller, quote)),
        query.limit,
        ({ id }) => id,
      );
    },
  );

  api.read(
    {
      name: "getQuote",
      tag,
      summary: "Read a quote",
      method: "get",
      path: "/v1/quotes/{id}",
      roles: ["desk", "ops", "counterparty", "link"],
      params: object({ id: uuid }),
      answers: { 200: QuoteSchema },
    },
    async ({ params, caller }) => {
      const [quote] = await findQuotes(postgres, [params.id]);
      return show(caller, found(quote && sees(caller, quote.counterpartyId, quote.id) && quote, "quote"));
    },
  );
}
