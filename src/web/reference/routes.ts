import { compress } from "hono/compress";
import { etag } from "hono/etag";
import type { Api } from "../../api/http/api.ts";
import { assetRoute } from "../../api/http/asset.ts";
import { buildDocument } from "./document.ts";
import { startFormsEmpty } from "./examples.ts";

/** People paste keys into this page, so it may talk to nobody else. */
const POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

const bundled = (name: string) => new URL(`bundle/${name}`, import.meta.url);

export function referenceRoutes({ app }: Api, { publicUrl }: { publicUrl(): string }): void {
  // It is made when it is first asked for, which keeps an edge's start quick.
  let document: string | undefined;

  app.get("/openapi.json", compress(), etag(), (c) => {
    // With no host, so that a request tried from /docs goes to wherever that page came from.
    document ??= JSON.stringify({
      ...startFormsEmpty(buildDocument(app)),
      servers: [{ url: new URL(publicUrl()).pathname }],
    });
    return c.body(document, 200, { "content-type": "application/json" });
  });
  assetRoute(app, "/docs", bundled("index.html"), "text/html", { "content-security-policy": POLICY });
  app.get("/docs/", (c) => c.redirect("../docs"));
  assetRoute(app, "/docs/rapidoc-min.js", bundled("rapidoc-min.js"), "text/javascript");
}
