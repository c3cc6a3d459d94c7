import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { z } from "@hono/zod-openapi";
import { type ReceiptKeys, ReceiptKeysSchema } from "../books/receipts/keys.ts";
import { InvalidReceiptError, verifyReceipt } from "../client/receipts.ts";
import { messageOf, SetupError } from "../platform/errors.ts";

// Receipts and keys as people save them, and mail them on.

/** More than the receipt of a trade with the most allocations. */
const MAX_BYTES = 16 * 2 ** 20;

/** Neither a receipt nor a key holds white space, so all that mail or an editor adds can go. */
async function readUnwrapped(file: string): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch((error) => {
    throw new SetupError(
      `${file} cannot be read: ${error.code === "ENOENT" ? "there is no such file" : messageOf(error)}.`,
    );
  });
  if (bytes.length > MAX_BYTES) throw new SetupError(`${file} is over 16 MiB, so it is no receipt or set of keys.`);
  const quotingOrSoftBreak = /^[> \t]+|=$/gm;
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(quotingOrSoftBreak, "").replace(/\s/g, "");
}

/** These files start with a byte-order mark, or in ASCII. */
function encodingOf([first, second]: Buffer): string {
  if (first === 0xff || second === 0) return "utf-16le";
  return first === 0xfe || first === 0 ? "utf-16be" : "utf-8";
}

/** A JWK set, or the page's file, which has the keys beside the receipt. */
const KeysFile = z.union([ReceiptKeysSchema, z.object({ keys: ReceiptKeysSchema }).transform(({ keys }) => keys)]);

export async function readKeys(file: string): Promise<ReceiptKeys> {
  const text = await readUnwrapped(file);
  try {
    return KeysFile.parse(JSON.parse(text));
  } catch {
    throw new SetupError(`${file} holds no whole set of keys. Save the answer of the desk's /v1/receipt-keys.`);
  }
}

/** Gives what the file's receipt says, if one of these keys signed it. */
export async function checkReceiptFile(file: string, keys: ReceiptKeys) {
  const text = await readUnwrapped(file);
  // Not parsed as JSON, so that a file that is cut short fails for that.
  const [field, another] = text.matchAll(/"receipt":"([^"]*)/g);
  if (another) throw new SetupError(`${file} holds several receipts. Give each its own file.`);
  return verifyReceipt(field?.[1] ?? text.replace(/^"|"$/g, ""), keys).catch((error) => {
    throw error instanceof InvalidReceiptError ? new SetupError(`${file}: ${error.message}`) : error;
  });
}
