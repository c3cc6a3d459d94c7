import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { calculateJwkThumbprint } from "jose";
import { afterAll, expect, test } from "vitest";
import { checkReceiptFile, readKeys } from "../../src/app/receipt-files.ts";
import { signReceipt } from "../../src/books/receipts/receipt.ts";
import { verifyReceipt } from "../../src/client/receipts.ts";

async function newKey(claimedKid) {
  const { d, ...pair } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  const key = { ...pair, kid: claimedKid ?? (await calculateJwkThumbprint(pair)), alg: "EdDSA", use: "sig" };
  return {
    key,
    receipt: await signReceipt({ trade: { price: "1.085" }, deskName: "Zürich ".repeat(20) }, { ...key, d }),
  };
}

const { key, receipt } = await newKey();
const keys = { keys: [(await newKey()).key, key] };
const folder = mkdtempSync(join(tmpdir(), "firmquote-receipts-"));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;
function saved(content) {
  const file = join(folder, `${++files}`);
  writeFileSync(file, content);
  return file;
}

const wrapped = (text, end) => text.match(/.{1,72}/g).join(end);
const utf16 = (text) => Buffer.from(text, "utf16le");

test.each(
  Object.entries({
    "as it came": (text) => text,
    "with a BOM and CRLF": (text) => `\uFEFF${text}\r\n`,
    "wrapped by mail": (text) => wrapped(text, "\r\n"),
    "quoted in a reply": (text) => `> > ${wrapped(text, "\n> > ")}`,
    "with soft breaks": (text) => wrapped(text, "=\r\n"),
    "by PowerShell": (text) => utf16(`\uFEFF${text}\r\n`),
    "in UTF-16 with no BOM": utf16,
    "in big-endian UTF-16": (text) => utf16(`\uFEFF${text}`).swap16(),
  }),
)("a receipt and its keys are read when saved %s", async (_, save) => {
  const both = [keys, { keys }].map((fields) => JSON.stringify({ receipt, ...fields }, null, 2));
  for (const text of [JSON.stringify(keys), ...both]) expect(await readKeys(saved(save(text)))).toEqual(keys);
  for (const text of [receipt, `"${receipt}"`, JSON.stringify({ receipt }), ...both]) {
    expect(await checkReceiptFile(saved(save(text)), keys)).toMatchObject({ trade: { price: "1.085" }, kid: key.kid });
  }
});

const reasonOf = (text, set = keys) =>
  verifyReceipt(text, set).then(
    () => "good",
    (error) => error.reason ?? error,
  );

test("a receipt that is cut short anywhere fails for that", async () => {
  for (let end = 3; end < receipt.length; end++)
    expect(await reasonOf(receipt.slice(0, end)), `${end}`).toBe("cut_short");
  await expect(checkReceiptFile(saved(JSON.stringify({ receipt }).slice(0, 300)), keys)).rejects.toThrow("cut short");
});

test("a change to any character fails, also to the bits that a signature does not use", async () => {
  for (let at = 0; at < receipt.length; at++) {
    const other = /[A-Ya-y0-8]/.test(receipt[at]) ? String.fromCharCode(receipt.charCodeAt(at) + 1) : "A";
    const reason = await reasonOf(receipt.slice(0, at) + other + receipt.slice(at + 1));
    const isInBody = at > receipt.indexOf(".") && receipt[at] !== ".";
    expect(isInBody ? ["changed"] : ["changed", "malformed", "unknown_key", "cut_short"], `${at}`).toContain(reason);
  }
});

test("another key's receipt fails, even if that key claims the desk's kid, or the receipt claims no signature", async () => {
  expect(await reasonOf((await newKey()).receipt)).toBe("unknown_key");
  const forger = await newKey(key.kid);
  expect(await reasonOf(forger.receipt)).toBe("changed");
  expect(await reasonOf(forger.receipt, { keys: [forger.key] })).toBe("unknown_key");
  const unsigned = Buffer.from(JSON.stringify({ alg: "none", kid: key.kid })).toString("base64url");
  expect(await reasonOf(receipt.replace(/^[^.]+/, unsigned))).toBe("changed");
});

test.each([
  ["is missing", () => join(folder, "none"), "there is no such file"],
  ["is a folder", () => folder, "cannot be read"],
  ["is empty", () => saved(""), "no receipt"],
  ["is an error's answer", () => saved('{"code":"not_found"}'), "no receipt"],
  ["holds two receipts", () => saved(JSON.stringify([{ receipt }, { receipt }])), "several receipts"],
  ["is huge", () => saved(Buffer.alloc(17 * 2 ** 20)), "over 16 MiB"],
])("a file that %s is refused with the cause", async (_, file, cause) => {
  await expect(checkReceiptFile(file(), keys)).rejects.toThrow(cause);
  await expect(readKeys(file())).rejects.toThrow(/cannot be read|no whole set of keys|over 16 MiB/);
});
