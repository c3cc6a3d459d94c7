import type { Api } from "../../api/http/api.ts";
import { assetRoute } from "../../api/http/asset.ts";

/** The page holds a desk key, so it runs only our own script, cannot be framed, and talks to nobody else. */
const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types spreadsheet",
  ].join("; "),
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

const bundled = (name: string) => new URL(`bundle/${name}`, import.meta.url);

/** Four files, the same for everyone. All that the console shows and does goes through the public API. */
export function deskRoutes({ app }: Api): void {
  app.get("/", (c) => c.redirect("desk"));
  app.get("/desk/", (c) => c.redirect("../desk"));
  assetRoute(app, "/desk", bundled("index.html"), "text/html", HEADERS);
  assetRoute(app, "/desk/main.js", bundled("main.js"), "text/javascript", HEADERS);
  assetRoute(app, "/desk/spreadsheet.js", bundled("spreadsheet.js"), "text/javascript", HEADERS);
  assetRoute(app, "/desk/style.css", bundled("style.css"), "text/css", HEADERS);
}
