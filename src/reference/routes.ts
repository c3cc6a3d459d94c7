import { readFile } from "node:fs/promises";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import type { Edge } from "../edge-parts.ts";
import type { Api } from "../http/api.ts";
import { buildDocument } from "./document.ts";

const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>firmquote API</title>
<link rel="icon" href="data:,">
<script type="module" src="docs/rapidoc-min.js"></script>
</head>
<body style="margin: 0">
<rapi-doc spec-url="openapi.json" render-style="focused" theme="jade" color-scheme="system" show-header="false"
  show-method-in-nav-bar="as-colored-text" schema-description-expanded="true" allow-spec-file-download="true"
  sort-endpoints-by="none" nav-item-spacing="compact" mcp="false"></rapi-doc>
</body>
</html>`;

/** People paste keys into this page, so it may talk to nobody else. */
const POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

export function referenceRoutes({ app }: Api, { publicUrl }: Edge): void {
  // Each is made when it is first asked for, which keeps an edge's start quick.
  let document: string | undefined;
  let viewer: string | undefined;

  app.get("/openapi.json", compress(), etag(), (c) => {
    // With no host, so that a request tried from /docs goes to wherever that page came from.
    document ??= JSON.stringify({ ...buildDocument(app), servers: [{ url: new URL(publicUrl()).pathname }] });
    return c.body(document, 200, { "content-type": "application/json" });
  });
  app.get("/docs", (c) => c.html(PAGE, 200, { "content-security-policy": POLICY }));
  app.get("/docs/", (c) => c.redirect("../docs"));
  app.get("/docs/rapidoc-min.js", compress(), etag(), async (c) => {
    viewer ??= await readFile(new URL("bundle/rapidoc-min.js", import.meta.url), "utf8");
    return c.body(viewer, 200, { "content-type": "text/javascript; charset=utf-8" });
  });
}
