import { sees } from "../access/visibility.ts";
import { ActivitySchema, findActivity } from "../ops/counterparties/activity.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { sql } from "../platform/postgres/sql.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, object } from "../platform/schema/fields.ts";
import { page, paging } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Counterparties";

export function activityRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.read(
    {
      name: "getActivity",
      tag,
      summary: "When a counterparty last called and traded, and what was refused",
      description: "It includes calls under the counterparty's revoked and expired keys and links.",
      method: "get",
      path: "/v1/counterparties/{id}/activity",
      roles: ["desk", "ops", "counterparty"],
      params: object({ id: counterpartyId }),
      answers: { 200: ActivitySchema },
    },
    async ({ params: { id }, caller }) => {
      const chosen = sql`select id from counterparties where id = ${id}`;
      return found(sees(caller, id) && (await postgres.run(findActivity(chosen)))[0], "counterparty");
    },
  );

  api.read(
    {
      name: "listActivity",
      tag,
      summary: "List the activity of every counterparty",
      method: "get",
      path: "/v1/activity",
      roles: ["desk", "ops"],
      query: object(paging(counterpartyId)),
      answers: { 200: pageOf(ActivitySchema) },
    },
    async ({ query: { after = "", limit } }) => {
      const chosen = sql`select id from counterparties where id > ${after} order by id limit ${limit + 1}`;
      return page(await postgres.run(findActivity(chosen)), limit, (activity) => activity.counterpartyId);
    },
  );
}
