import { asCounterpartySees, HaltSchema, listHalts } from "../books/quotes/halts.ts";
import { liftHalt } from "../commands/withdrawals/scopes.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { object } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

/** Starting a halt is among the routes of withdrawals. */
export function haltRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.read(
    {
      name: "listHalts",
      tag: "Halts",
      summary: "List the halts in force",
      description: "A counterparty sees those that cover it, without the reason.",
      method: "get",
      path: "/v1/halts",
      roles: ["desk", "ops", "counterparty"],
      query: object(pagingById),
      answers: { 200: pageOf(HaltSchema) },
    },
    async ({ query, caller: { counterpartyId } }) => {
      const halts = await listHalts(postgres, counterpartyId, query);
      return page(counterpartyId ? halts.map(asCounterpartySees) : halts, query.limit, ({ id }) => id);
    },
  );

  api.command(liftHalt, {
    tag: "Halts",
    summary: "Lift a halt",
    description: "The quotes that it cancelled stay cancelled. Lifting it again is no error.",
    method: "post",
    path: "/v1/halts/{id}/lift",
    answers: { 200: HaltSchema },
  });
}
