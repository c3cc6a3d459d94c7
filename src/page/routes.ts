import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";

export function pageRoutes(_api: Api, _edge: Edge): void {}
