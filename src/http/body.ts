import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { parseJson } from "./json.ts";
import { invalid, Problem } from "./problem.ts";

const MAX_BODY_BYTES = 2 * 1024 * 1024;

function tooLarge(): never {
  throw new Problem("too_large", "A body may have at most 2 MiB.");
}

const limitChunks = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge });
/** It drops a byte-order mark. */
const utf8 = new TextDecoder("utf-8", { fatal: true });

export async function readBytes(c: Context): Promise<ArrayBuffer> {
  const length = c.req.header("content-length");
  if (Number(length) > MAX_BODY_BYTES) tooLarge();
  try {
    // Counting chunks needs a web stream, which is slow, so it is kept for bodies that state no length.
    if (length === undefined) await limitChunks(c, async () => {});
    return await c.req.arrayBuffer();
  } catch (error) {
    throw error instanceof Problem ? error : invalid({ path: "", message: "was cut off" });
  }
}

/** Reads a body as JSON, whatever its Content-Type says. An empty one is an empty object. */
export function decodeJson(bytes: ArrayBuffer): unknown {
  let text: string;
  try {
    text = utf8.decode(bytes);
  } catch {
    throw invalid({ path: "", message: "is not UTF-8" });
  }
  return text.trim() === "" ? {} : parseJson(text);
}
