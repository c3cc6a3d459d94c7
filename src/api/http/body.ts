import { isUtf8 } from "node:buffer";
import type { Context } from "hono";
import { invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import { parseJson } from "./json.ts";
import type { HttpEnv } from "./route.ts";

export const MAX_BODY_BYTES = 2 * 1024 * 1024;

const COMPRESSIONS = /\b(gzip|deflate|br|zstd|compress)\b/i;

export const tooLarge = () => new Refusal("too_large", "A body may have at most 2 MiB.");

/** `onSize` hears how much has come, and may throw to refuse it. */
export async function readBytes(
  { env: { incoming } }: Context<HttpEnv>,
  onSize = (_bytes: number) => {},
): Promise<Buffer> {
  const bytes = await collect(incoming, onSize);
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  const encoding = isGzip ? "gzip" : COMPRESSIONS.exec(incoming.headers["content-encoding"] ?? "")?.[0];
  // A relay may unpack a body and pass its header on, so the header alone is no reason to refuse.
  if (!encoding || (isUtf8(bytes) && /^\s*(\{|$)/.test(bytes.toString()))) return bytes;
  throw new Refusal("unsupported_encoding", `The body is compressed with ${encoding}. Send it as plain JSON.`);
}

/** Straight from the socket: Hono's own limit goes through a web stream, which is slow. */
function collect(incoming: HttpEnv["Bindings"]["incoming"], onSize: (bytes: number) => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) return reject(tooLarge());
    const cutOff = () => reject(invalid({ path: "", message: "was cut off" }));
    if (incoming.destroyed) return cutOff();
    const chunks: Buffer[] = [];
    let size = 0;
    function take(chunk: Buffer) {
      size += chunk.length;
      chunks.push(chunk);
      const refusal = size > MAX_BODY_BYTES ? tooLarge() : orRefusal(() => onSize(size));
      if (!refusal) return;
      incoming.off("data", take).pause();
      reject(refusal);
    }
    incoming.on("data", take).on("error", cutOff);
    incoming.on("end", () => resolve(Buffer.concat(chunks.splice(0))));
  });
}

/** Reads a body as JSON, whatever its Content-Type says. An empty one, or `null`, is an empty object. */
export function decodeJson(bytes: Buffer): unknown {
  // JSON has no place for a NUL, and every other byte of UTF-16 is one.
  if (bytes.subarray(0, 4).includes(0)) throw invalid({ path: "", message: "is not UTF-8: it looks like UTF-16" });
  if (!isUtf8(bytes)) throw invalid({ path: "", message: "is not UTF-8" });
  // Trimming also drops a byte-order mark.
  const text = bytes.toString().trim();
  return text === "" ? {} : (parseJson(text) ?? {});
}
