import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";

export function referenceRoutes({ app }: Api, _edge: Edge): void {
  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  app.doc31("/openapi.json", { openapi: "3.1.0", info: { title: "firmquote", version: "1" } });
}
