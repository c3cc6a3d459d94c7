import { z } from "@hono/zod-openapi";
import type { Api } from "../platform/http/api.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import { createKey, findKey, KeySchema, listKeys, NewKeyRequest, revokeKey } from "./keys.ts";

const tag = "Keys";
const params = object({ id: uuid });

export function keyRoutes(api: Api, { postgres }: { postgres: Postgres }): void {
  api.change(
    {
      name: "createKey",
      tag,
      summary: "Create an API key",
      description: "The secret is shown once, and is null in a repeat. If you missed it, revoke the key.",
      method: "post",
      path: "/v1/keys",
      roles: ["desk"],
      idempotencyKey: "required",
      body: NewKeyRequest,
      answers: { 201: KeySchema.extend({ secret: z.string().nullable() }).openapi("NewKey") },
    },
    {
      apply: (tx, { body }) => createKey(tx, body),
      toStored: (key) => key.id,
      replay: async (tx, id) => ({ ...(await findKey(tx, id)), secret: null }),
    },
  );

  api.read(
    {
      name: "listKeys",
      tag,
      summary: "List API keys",
      method: "get",
      path: "/v1/keys",
      roles: ["desk", "ops"],
      query: object(pagingById),
      answers: { 200: pageOf(KeySchema) },
    },
    async ({ query }) => page(await listKeys(postgres, query), query.limit, (key) => key.id),
  );

  api.read(
    {
      name: "getKey",
      tag,
      summary: "Read an API key, without its secret",
      method: "get",
      path: "/v1/keys/{id}",
      roles: ["desk", "ops"],
      params,
      answers: { 200: KeySchema },
    },
    async ({ params }) => found(await findKey(postgres, params.id), "key"),
  );

  api.change(
    {
      name: "revokeKey",
      tag,
      summary: "Revoke an API key",
      description: "It stops working within 5 seconds.",
      method: "delete",
      path: "/v1/keys/{id}",
      roles: ["desk"],
      idempotencyKey: "honoured",
      params,
      answers: { 200: KeySchema },
    },
    { apply: async (tx, { params }) => found(await revokeKey(tx, params.id), "key") },
  );
}
