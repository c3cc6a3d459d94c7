import { createRelay, deleteRelay, putRelay } from "../commands/relays.ts";
import { type Relay, RelaySchema, RelayWithSecretSchema, withRelayUrl } from "../delivery/relays/relay.ts";
import { findRelay, listRelays } from "../delivery/relays/store.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Api } from "./http/api.ts";

const tag = "Relays";
const params = object({ id: uuid });

export function relayRoutes(api: Api, { postgres, publicUrl }: { postgres: Postgres; publicUrl(): string }): void {
  const withUrl = (relay: Relay) => withRelayUrl(publicUrl(), relay);

  api.command(createRelay, {
    tag,
    summary: "Create a relay",
    description: "An address at which a service such as Svix or Hookdeck delivers one counterparty's accepts.",
    method: "post",
    path: "/v1/relays",
    answers: { 201: RelayWithSecretSchema },
  });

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

  api.command(putRelay, {
    tag,
    summary: "Give a relay a new secret",
    description:
      "The URL stays, and the old secret stops working within 5 seconds. Any other field that is left out keeps " +
      "its value. To change those alone, send the present secret with them.",
    method: "put",
    path: "/v1/relays/{id}",
    answers: { 200: RelayWithSecretSchema },
  });

  api.command(deleteRelay, {
    tag,
    summary: "Delete a relay",
    description: "It stops working within 5 seconds.",
    method: "delete",
    path: "/v1/relays/{id}",
    answers: { 200: RelaySchema },
  });
}
