import { ADMINISTERING } from "../access/caller.ts";
import { recorded } from "../delivery/relays/events.ts";
import { NewRelayRequest, RelayChangeRequest, withRelayUrl } from "../delivery/relays/relay.ts";
import * as relays from "../delivery/relays/store.ts";
import { found } from "../platform/refusal.ts";
import { object, uuid } from "../platform/schema/fields.ts";
import { always, command } from "./command.ts";

const params = object({ id: uuid });

export const createRelay = command(
  { name: "createRelay", ...ADMINISTERING, idempotencyKey: "required", body: NewRelayRequest },
  {
    run: async (tx, { body, caller, cipher, publicUrl }) =>
      withRelayUrl(
        publicUrl(),
        await recorded(tx, "relay.created", await relays.createRelay(tx, cipher, body), caller),
      ),
    toStored: ({ id, credentialId }) => ({ id, credentialId }),
    replay: async (tx, stored, { cipher, publicUrl }) =>
      withRelayUrl(publicUrl(), await relays.replayRelay(tx, cipher, stored)),
  },
);

export const putRelay = command(
  { name: "putRelay", ...ADMINISTERING, idempotencyKey: "required", params, body: RelayChangeRequest },
  {
    run: async (tx, { params, body, caller, cipher, publicUrl }) =>
      withRelayUrl(
        publicUrl(),
        await recorded(tx, "relay.changed", await relays.changeRelay(tx, cipher, params.id, body), caller),
      ),
    toStored: (relay) => ({ ...relay, secret: null }),
    replay: async (tx, first, { cipher }) => ({
      ...first,
      secret: (await relays.replayRelay(tx, cipher, first)).secret,
    }),
  },
);

export const deleteRelay = command(
  { name: "deleteRelay", ...ADMINISTERING, idempotencyKey: "honoured", params },
  {
    isBrake: always,
    async run(tx, { params, caller, publicUrl }) {
      const wasLive = await relays.lockLiveRelay(tx, params.id);
      const relay = found(await relays.deleteRelay(tx, params.id), "relay");
      return withRelayUrl(publicUrl(), wasLive ? await recorded(tx, "relay.deleted", relay, caller) : relay);
    },
  },
);
