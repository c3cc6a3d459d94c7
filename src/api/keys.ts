import { z } from "@hono/zod-openapi";
import { findKey, KeySchema, listKeys } from "../access/keys.ts";
import { INSPECTING } from "../access/makers.ts";
import { createKey, revokeKey } from "../commands/keys/commands.ts";
import { RevokedKeySchema } from "../commands/keys/revoke.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { counterpartyId, object, uuid } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Keys";
const params = object({ id: uuid });

export function keyRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.command(createKey, {
    tag,
    summary: "Create an API key",
    description:
      "The secret is shown once, and is null in a repeat. If you missed it, revoke the key. A key cannot give a scope that it lacks, or make its own side a key that outlives it.",
    method: "post",
    path: "/v1/keys",
    answers: { 201: KeySchema.extend({ secret: z.string().nullable() }).openapi("NewKey") },
    problems: ["quota_exceeded"],
  });

  api.read(
    {
      name: "listKeys",
      tag,
      summary: "List API keys",
      method: "get",
      path: "/v1/keys",
      ...INSPECTING,
      query: object({ counterpartyId: counterpartyId.optional(), ...pagingById }),
      answers: { 200: pageOf(KeySchema) },
    },
    async ({ query, caller }) =>
      page(await listKeys(postgres, query, caller.counterpartyId), query.limit, (key) => key.id),
  );

  api.read(
    {
      name: "getKey",
      tag,
      summary: "Read an API key, without its secret",
      method: "get",
      path: "/v1/keys/{id}",
      ...INSPECTING,
      params,
      answers: { 200: KeySchema },
    },
    async ({ params, caller }) => found(await findKey(postgres, params.id, caller.counterpartyId), "key"),
  );

  api.command(revokeKey, {
    tag,
    summary: "Revoke an API key",
    description: "It stops working within 5 seconds. Revoking it again, with `cascade`, ends what it made.",
    method: "delete",
    path: "/v1/keys/{id}",
    answers: { 200: RevokedKeySchema },
  });
}
