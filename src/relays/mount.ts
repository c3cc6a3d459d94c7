import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";
import { Mirror } from "../lib/mirror.ts";
import { relayAcceptRoute } from "./accept-route.ts";
import { relayRoutes } from "./routes.ts";
import { liveRelays } from "./store.ts";

export function mountRelays(api: Api, edge: Edge): Running {
  const relays = new Mirror("the relays", edge.log, () => liveRelays(edge.lookups));
  relayRoutes(api, edge);
  relayAcceptRoute(api, relays, edge.intake);
  return relays;
}
