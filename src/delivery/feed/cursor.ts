import { createCipheriv, createDecipheriv } from "node:crypto";

// A cursor is a place in the feed, encrypted: the gaps between plain numbers would show one counterparty the others'
// volume. It is one AES block, and the half that must be zero shows whether it is ours.

export function encodeCursor(key: Buffer, position: number): string {
  const block = Buffer.alloc(16);
  block.writeBigUInt64BE(BigInt(position), 8);
  return createCipheriv("aes-128-ecb", key, null).setAutoPadding(false).update(block).toString("hex");
}

export function decodeCursor(key: Buffer, cursor: string): number | null {
  if (!/^[0-9a-f]{32}$/.test(cursor)) return null;
  const block = createDecipheriv("aes-128-ecb", key, null).setAutoPadding(false).update(cursor, "hex");
  return block.readBigUInt64BE(0) === 0n ? Number(block.readBigUInt64BE(8)) : null;
}
