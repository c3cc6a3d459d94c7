import { readFile } from "node:fs/promises";
import type { Hono } from "hono";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import type { HttpEnv } from "./route.ts";

/** Serves a text file that the build made. It is read when it is first asked for, which keeps an edge's start quick. */
export function assetRoute(app: Hono<HttpEnv>, path: string, file: URL, type: string, headers: object = {}): void {
  let text: string | undefined;
  app.get(path, compress(), etag(), async (c) => {
    text ??= await readFile(file, "utf8");
    return c.body(text, 200, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache", ...headers });
  });
}
