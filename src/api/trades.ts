import { z } from "@hono/zod-openapi";
import { LINK_ROLES } from "../access/caller.ts";
import { scoped } from "../access/visibility.ts";
import { withMakers } from "../books/events/subject.ts";
import { refuseLookalikeFilter } from "../books/limits/symbols.ts";
import { tradesCsv } from "../books/trades/csv.ts";
import { listTrades, listVersions } from "../books/trades/store.ts";
import {
  AGREEMENTS,
  TRADE_STATUSES,
  TradeSchema,
  TradeSummarySchema,
  TradeVersionSchema,
  TradeVersionSummarySchema,
} from "../books/trades/trade.ts";
import { shownTo, visibleTrade } from "../books/trades/visible.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import {
  commaList,
  counterpartyId,
  currency,
  instrument,
  object,
  reference,
  time,
  uuid,
  wholeNumber,
  word,
} from "../platform/schema/fields.ts";
import { order, page, paging, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";
import type { Exports } from "./http/exports.ts";

const tag = "Trades";
const params = object({ id: uuid });

const agreements = commaList(word(AGREEMENTS), 10).openapi({
  description: "Any of these, with commas between them.",
  example: "unconfirmed,disputed",
});

export function tradeReadRoutes(api: Api, { postgres, exports }: { postgres: Postgres; exports: Exports }): void {
  api.read(
    {
      name: "listTrades",
      tag,
      summary: "List trades, oldest first",
      method: "get",
      path: "/v1/trades",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      query: object({
        counterpartyId: counterpartyId.optional(),
        quoteId: uuid.optional(),
        instrument: instrument.optional(),
        currency: currency.optional(),
        status: word(TRADE_STATUSES).optional(),
        agreement: agreements.optional(),
        counterpartyReference: reference.optional(),
        deskReference: reference.optional(),
        settlementId: uuid.optional(),
        corrects: uuid.optional().openapi({ description: "The trade that they were booked to correct." }),
        from: time.optional().openapi({ description: "Booked at or after this." }),
        to: time.optional().openapi({ description: "Booked before this." }),
        updatedFrom: time.optional().openapi({ description: "Booked or changed at or after this." }),
        order,
        ...pagingById,
      }),
      answers: { 200: pageOf(TradeSchema) },
    },
    async ({ query, caller }) => {
      await refuseLookalikeFilter(postgres, caller.counterpartyId, query.instrument);
      return page(await listTrades(postgres, scoped(caller, query)), query.limit, ({ id }) => id);
    },
    async (request) => {
      const { caller, query } = request;
      await request.turn(() => refuseLookalikeFilter(postgres, caller.counterpartyId, query.instrument));
      return exports.send(request, tradesCsv(scoped(caller, query)));
    },
  );

  api.read(
    {
      name: "getTrade",
      tag,
      summary: "Read a trade as it is now",
      description: "A link to a quote gets the summary.",
      method: "get",
      path: "/v1/trades/{id}",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params,
      answers: { 200: z.union([TradeSchema, TradeSummarySchema]) },
    },
    async ({ params, caller }) => shownTo(caller, await visibleTrade(postgres, caller, params.id)),
  );

  api.read(
    {
      name: "listTradeVersions",
      tag,
      summary: "List every version of a trade, oldest first",
      description: "A link to a quote gets summaries.",
      method: "get",
      path: "/v1/trades/{id}/versions",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params,
      query: object(paging(wholeNumber(1, 2 ** 31 - 1))),
      answers: { 200: pageOf(z.union([TradeVersionSchema, TradeVersionSummarySchema])) },
    },
    async ({ params, query, caller }) => {
      const versions = await listVersions(postgres, await visibleTrade(postgres, caller, params.id), query);
      const shown = (await withMakers(postgres, versions)).map(({ changedAt, actor, ...trade }) => ({
        ...shownTo(caller, trade),
        changedAt,
        ...(caller.counterpartyId === null && { actor }),
      }));
      return page(shown, query.limit, ({ version }) => String(version));
    },
  );
}
