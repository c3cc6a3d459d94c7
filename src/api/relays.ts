import { recorded } from "../delivery/relays/events.ts";
import {
  NewRelayRequest,
  type Relay,
  RelayChangeRequest,
  RelaySchema,
  RelayWithSecretSchema,
} from "../delivery/relays/relay.ts";
import {
  changeRelay,
  createRelay,
  deleteRelay,
  findRelay,
  listRelays,
  lockLiveRelay,
  replayRelay,
} from "../delivery/relays/store.ts";
import type { Cipher } from "../platform/cipher.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Relays";
const params = object({ id: uuid });

export function relayRoutes(
  api: Api,
  { postgres, cipher, publicUrl }: { postgres: Postgres; cipher: Cipher; publicUrl(): string },
): void {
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
      scopes: { desk: "admin" },
      idempotencyKey: "required",
      body: NewRelayRequest,
      answers: { 201: RelayWithSecretSchema },
    },
    {
      apply: async (tx, { body, caller }) =>
        withUrl(await recorded(tx, "relay.created", await createRelay(tx, cipher, body), caller)),
      toStored: ({ id, credentialId }) => ({ id, credentialId }),
      replay: async (tx, stored) => withUrl(await replayRelay(tx, cipher, stored)),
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
      scopes: { desk: "admin" },
      idempotencyKey: "required",
      params,
      body: RelayChangeRequest,
      answers: { 200: RelayWithSecretSchema },
    },
    {
      apply: async (tx, { params, body, caller }) =>
        withUrl(await recorded(tx, "relay.changed", await changeRelay(tx, cipher, params.id, body), caller)),
      toStored: (relay) => ({ ...relay, secret: null }),
      replay: async (tx, first) => ({ ...first, secret: (await replayRelay(tx, cipher, first)).secret }),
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
      scopes: { desk: "admin" },
      idempotencyKey: "honoured",
      params,
      answers: { 200: RelaySchema },
    },
    {
      async apply(tx, { params, caller }) {
        const wasLive = await lockLiveRelay(tx, params.id);
        const relay = found(await deleteRelay(tx, params.id), "relay");
        return withUrl(wasLive ? await recorded(tx, "relay.deleted", relay, caller) : relay);
      },
    },
  );
}
