import { expect, test, vi } from "vitest";
import { LockTimeout } from "../../src/platform/postgres/errors.ts";
import { LockedRows } from "../../src/platform/postgres/locked-rows.ts";

test("a try whose row becomes stuck while it rolls back is made again at once", async ({ onTestFinished }) => {
  const rows = { table: { name: "counterparties", key: "id", noun: "counterparty" }, keys: ["acme"] };
  const held = [{ key: "acme", holder: "7" }];
  const lockedRows = new LockedRows({ query: async () => held });
  onTestFinished(() => void held.pop());
  await lockedRows.note(new LockTimeout("Locked", rows));
  const isStuck = () => lockedRows.isStuck(rows.table, "acme");
  async function replace() {
    if (isStuck()) return "only cancelled";
    await vi.waitUntil(isStuck, 30_000);
    lockedRows.assertFree(rows);
  }
  expect(await lockedRows.retrying(3_600_000, replace)).toBe("only cancelled");
});
