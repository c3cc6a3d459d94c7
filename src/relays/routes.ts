import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import { object, uuid } from "../http/fields.ts";
import { page, pagingById } from "../http/paging.ts";
import { found } from "../http/problem.ts";
import { pageOf } from "../http/shapes.ts";
import { NewRelayRequest, type Relay, RelayChangeRequest, RelaySchema, RelayWithSecretSchema } from "./relay.ts";
import { changeRelay, createRelay, deleteRelay, findRelay, listRelays, recallRelay } from "./store.ts";

const tag = "Relays";
const params = object({ id: uuid });

export function relayRoutes(api: Api, { stores: { postgres }, publicUrl }: Edge): void {
  const withUrl = <R extends Relay>(relay: R) => ({ ...relay, url: `${publicUrl()}/v1/relays/${relay.id}/accepts` });

  api.change(
    {
      name: "createRelay",
      tag,
      summary: "Create a relay",
      description: "An address at which a service such as Svix or Hookdeck delivers one counterparty's accepts.",
      method: "post",
      path: "/v1/relays",
      roles: ["desk"],
      idempotencyKey: "required",
      body: NewRelayRequest,
      answers: { 201: RelayWithSecretSchema },
    },
    {
      apply: async (tx, { body }) => withUrl(await createRelay(tx, body)),
      remember: ({ id, credentialId }) => ({ id, credentialId }),
      recall: async (tx, memo) => withUrl(await recallRelay(tx, memo)),
    },
  );

  api.read(
    {
      name: "listRelays",
      tag,
      summary: "List relays",
      method: "get",
      path: "/v1/relays",
      roles: ["desk", "ops"],
      query: object(pagingById),
      answers: { 200: pageOf(RelaySchema) },
    },
    async ({ query }) => page((await listRelays(postgres, query)).map(withUrl), query.limit, ({ id }) => id),
  );

  api.read(
    {
      name: "getRelay",
      tag,
      summary: "Read a relay, without its secret",
      method: "get",
      path: "/v1/relays/{id}",
      roles: ["desk", "ops"],
      params,
      answers: { 200: RelaySchema },
    },
    async ({ params }) => withUrl(found(await findRelay(postgres, params.id), "relay")),
  );

  api.change(
    {
      name: "putRelay",
      tag,
      summary: "Give a relay a new secret",
      description:
        "The URL stays, and the old secret stops working within 5 seconds. Any other field that is left out keeps " +
        "its value. To change those alone, send the present secret with them.",
      method: "put",
      path: "/v1/relays/{id}",
      roles: ["desk"],
      idempotencyKey: "required",
      params,
      body: RelayChangeRequest,
      answers: { 200: RelayWithSecretSchema },
    },
    {
      apply: async (tx, { params, body }) => withUrl(await changeRelay(tx, params.id, body)),
      remember: (relay) => ({ ...relay, secret: null }),
      recall: async (tx, first) => ({ ...first, secret: (await recallRelay(tx, first)).secret }),
    },
  );

  api.change(
    {
      name: "deleteRelay",
      tag,
      summary: "Delete a relay",
      description: "It stops working within 5 seconds.",
      method: "delete",
      path: "/v1/relays/{id}",
      roles: ["desk"],
      idempotencyKey: "honoured",
      params,
      answers: { 200: RelaySchema },
    },
    { apply: async (tx, { params }) => withUrl(found(await deleteRelay(tx, params.id), "relay")) },
  );
}
