import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import type { Running } from "../lib/every.ts";

export function mountRelays(_api: Api, _edge: Edge): Running {
  return { close: async () => {} };
}
