import { z } from "@hono/zod-openapi";
import { type Caller, isLink, LINK_ROLES } from "../access/caller.ts";
import { KeySchema } from "../access/keys.ts";
import { sees } from "../access/visibility.ts";
import {
  type Counterparty,
  CounterpartySchema,
  CounterpartySummarySchema,
  findCounterparty,
  listCounterparties,
  StoredCounterpartySchema,
  withoutNotes,
} from "../books/limits/counterparties.ts";
import { putCounterparty } from "../commands/limits.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, object } from "../platform/schema/fields.ts";
import { page, paging } from "../platform/schema/paging.ts";
import * as shape from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Counterparties";
const params = object({ id: counterpartyId });

export function counterpartyRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  const show = (caller: Caller, one: Counterparty) => (caller.counterpartyId === null ? one : withoutNotes(one));
  const find = async (caller: Caller, id: string) =>
    show(caller, found(sees(caller, id) && (await findCounterparty(postgres, id)), "counterparty"));

  api.app.openAPIRegistry.register("StoredCounterparty", StoredCounterpartySchema);
  api.command(putCounterparty, {
    tag,
    summary: "Create or change a counterparty",
    description: "A field that is left out keeps its value. `creditLimits` is replaced whole.",
    method: "put",
    path: "/v1/counterparties/{id}",
    answers: { 200: CounterpartySchema },
    problems: ["version_conflict"],
  });

  api.read(
    {
      name: "getCounterparty",
      tag,
      summary: "Read a counterparty",
      description: "A link gets the id and the name.",
      method: "get",
      path: "/v1/counterparties/{id}",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params,
      answers: { 200: z.union([CounterpartySchema, CounterpartySummarySchema]) },
    },
    async ({ params: { id }, caller }) => {
      const counterparty = await find(caller, id);
      return isLink(caller) ? CounterpartySummarySchema.parse(counterparty) : counterparty;
    },
  );

  api.read(
    {
      name: "listCounterparties",
      tag,
      summary: "List counterparties",
      method: "get",
      path: "/v1/counterparties",
      roles: ["desk", "ops", "counterparty"],
      query: object(paging(counterpartyId)),
      answers: { 200: shape.pageOf(CounterpartySchema) },
    },
    async ({ query, caller }) => {
      const counterparties = await listCounterparties(postgres, query, caller.counterpartyId);
      return page(
        counterparties.map((one) => show(caller, one)),
        query.limit,
        ({ id }) => id,
      );
    },
  );

  api.read(
    {
      name: "getMe",
      tag,
      summary: "Whose key this is",
      description: "A counterparty sees its limits, its exposure and its free credit here.",
      method: "get",
      path: "/v1/me",
      roles: ["desk", "ops", "counterparty"],
      answers: {
        200: z.object({
          role: z.enum(["desk", "ops", "counterparty"]),
          keyId: shape.id,
          scopes: KeySchema.shape.scopes,
          counterparty: z.union([CounterpartySchema, z.null()]),
        }),
      },
    },
    async ({ caller }) => ({
      role: caller.role,
      keyId: caller.credentialId,
      scopes: caller.scopes,
      counterparty: caller.counterpartyId && (await find(caller, caller.counterpartyId)),
    }),
  );
}
