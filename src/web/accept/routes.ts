import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import type { Api } from "../../api/http/api.ts";
import { acceptPage } from "./markup.ts";

/**
 * The page is the same for every link, and holds nothing of any: the link's secret comes after the #, where only the
 * page's script sees it. So a chat app that fetches the link for a preview learns nothing and accepts nothing.
 */
export function acceptPageRoutes({ app }: Api, { deskName }: { deskName: string }): void {
  const [script, style] = [bundled("main.js"), bundled("style.css")];
  const page = acceptPage({ desk: deskName, script, style });
  const headers = {
    "content-security-policy": [
      "default-src 'none'",
      `script-src '${hashOf(script)}'`,
      `style-src '${hashOf(style)}'`,
      "connect-src 'self'",
      "img-src data:",
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
    ].join("; "),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
  };
  // A person who opens a mangled link gets the page too, which reads the link or says what to do.
  app.on("GET", ["/accept/*", "//accept/*", "///accept/*"], compress(), etag(), (c) => c.html(page, 200, headers));
}

const bundled = (name: string) => readFileSync(new URL(`bundle/${name}`, import.meta.url), "utf8");

const hashOf = (inline: string) => `sha256-${createHash("sha256").update(inline).digest("base64")}`;
