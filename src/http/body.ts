import { isUtf8 } from "node:buffer";
import type { Context } from "hono";
import { parseJson } from "./json.ts";
import { invalid, Problem } from "./problem.ts";
import type { HttpEnv } from "./route.ts";

export const MAX_BODY_BYTES = 2 * 1024 * 1024;

export const tooLarge = () => new Problem("too_large", "A body may have at most 2 MiB.");

/** Straight from the socket: Hono's own limit goes through a web stream, which is slow. */
export function readBytes({ env: { incoming } }: Context<HttpEnv>): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) return reject(tooLarge());
    const cutOff = () => reject(invalid({ path: "", message: "was cut off" }));
    if (incoming.destroyed) return cutOff();
    const chunks: Buffer[] = [];
    let size = 0;
    function take(chunk: Buffer) {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= MAX_BODY_BYTES) return;
      incoming.off("data", take).pause();
      reject(tooLarge());
    }
    incoming.on("data", take).on("error", cutOff);
    incoming.on("end", () => resolve(Buffer.concat(chunks)));
  });
}

/** Reads a body as JSON, whatever its Content-Type says. An empty one is an empty object. */
export function decodeJson(bytes: Buffer): unknown {
  if (!isUtf8(bytes)) throw invalid({ path: "", message: "is not UTF-8" });
  // Trimming also drops a byte-order mark.
  const text = bytes.toString().trim();
  return text === "" ? {} : parseJson(text);
}
