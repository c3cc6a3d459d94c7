import { z } from "@hono/zod-openapi";
import { scoped, sees } from "../access/visibility.ts";
import { BalanceSchema, balancesCsv, listBalances } from "../books/settlements/balances.ts";
import { settlementsCsv } from "../books/settlements/csv.ts";
import { SettlementSchema } from "../books/settlements/settlement.ts";
import { findSettlement, listSettlements } from "../books/settlements/store.ts";
import { createSettlement } from "../commands/trades.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, currency, object, time, uuid } from "../platform/schema/fields.ts";
import { order, page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";
import type { Exports } from "./http/exports.ts";

const tag = "Settlements";
export function settlementRoutes(api: Api, { postgres, exports }: { postgres: Postgres; exports: Exports }): void {
  api.read(
    {
      name: "listBalances",
      tag,
      summary: "Who owes what",
      description:
        "The booked trades of each counterparty and currency, summed from the counterparty's side. Disputed ones are only counted.",
      method: "get",
      path: "/v1/balances",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      query: object({
        counterpartyId: counterpartyId.optional(),
        to: time.optional().openapi({ description: "Only trades that were booked before this, as they are now." }),
      }),
      answers: { 200: z.object({ data: z.array(BalanceSchema) }) },
    },
    async ({ query, caller }) => ({ data: await listBalances(postgres, scoped(caller, query)) }),
    (request) => exports.send(request, balancesCsv(scoped(request.caller, request.query))),
  );

  api.command(createSettlement, {
    tag,
    summary: "Settle up to 10,000 trades, all or none",
    description:
      "Each must be this counterparty's, in this currency, booked at the version named, and not disputed. It frees credit.",
    method: "post",
    path: "/v1/settlements",
    answers: { 201: SettlementSchema },
    problems: ["wrong_state", "version_conflict"],
  });

  api.read(
    {
      name: "listSettlements",
      tag,
      summary: "List settlements, oldest first",
      method: "get",
      path: "/v1/settlements",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      query: object({
        counterpartyId: counterpartyId.optional(),
        currency: currency.optional(),
        from: time.optional().openapi({ description: "Made at or after this." }),
        to: time.optional().openapi({ description: "Made before this." }),
        order,
        ...pagingById,
      }),
      answers: { 200: pageOf(SettlementSchema) },
    },
    async ({ query, caller }) =>
      page(await listSettlements(postgres, scoped(caller, query)), query.limit, ({ id }) => id),
    (request) => exports.send(request, settlementsCsv(scoped(request.caller, request.query))),
  );

  api.read(
    {
      name: "getSettlement",
      tag,
      summary: "Read a settlement",
      description: "For its trades, list trades by `settlementId`.",
      method: "get",
      path: "/v1/settlements/{id}",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      params: object({ id: uuid }),
      answers: { 200: SettlementSchema },
    },
    async ({ params, caller }) => {
      const settlement = await findSettlement(postgres, params.id);
      return found(settlement && sees(caller, settlement.counterpartyId) && settlement, "settlement");
    },
  );
}
