import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";

export const reason = "Agreed by phone";

export const book = (desk, owner, fields, options) =>
  desk.post("/v1/trades", { ...TERMS, counterpartyId: owner.id, reason, ...fields }, options);

/** Amends, cancels, settles, affirms or disputes the version that `trade` shows. */
export const act = (caller, verb, { id, version }, fields, options) =>
  caller.post(`/v1/trades/${id}/${verb}`, { version, ...(verb !== "settle" && { reason }), ...fields }, options);

export const receiptOf = async (caller, { id }, query = "", options = {}) =>
  (await ok(caller.get(`/v1/trades/${id}/receipt${query}`, options))).receipt;

export const payloadOf = (receipt) => JSON.parse(Buffer.from(receipt.split(".")[1], "base64url"));

/** The same receipt, with other terms under its signature. */
export function withTerms(receipt, terms) {
  const payload = payloadOf(receipt);
  Object.assign(payload.trade, terms);
  return receipt
    .split(".")
    .with(1, Buffer.from(JSON.stringify(payload)).toString("base64url"))
    .join(".");
}

/** The first block of code under a heading of the docs. */
export const blockUnder = (file, heading) =>
  new RegExp(`# ${heading}\n.*?\`\`\`\\w+\n(.*?)\`\`\``, "s").exec(readFileSync(file, "utf8"))[1];

/** A folder that lasts as long as the test file. `save` writes JSON there, and gives the file's path. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "firmquote-receipts-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  function save(name, value) {
    writeFileSync(join(folder, name), JSON.stringify(value));
    return join(folder, name);
  }
  return { folder, save };
}
