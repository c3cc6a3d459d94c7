import { expect, test } from "vitest";
import { inOneTransaction, parseMigration } from "../../src/app/migration-files.ts";

const INDEX = "create unique index concurrently if not exists by_desk on quotes (desk);";

test("a migration is breaking unless a line of its own says otherwise", () => {
  const isBreaking = (text) => parseMigration("0100_next", text).breaking;
  expect(isBreaking("alter table quotes add column desk text;")).toBe(true);
  expect(isBreaking("-- Not -- Compatible\n-- Compatibles\nselect;")).toBe(true);
  expect(isBreaking("-- Compatible: 0.3.0 ignores the column.\r\nselect;")).toBe(false);
});

test("a concurrent index stands alone, and is built plainly where nothing serves", () => {
  const migration = parseMigration("0100_next", `-- Compatible; built concurrently\n${INDEX}\n`);
  expect(migration.concurrentIndex).toBe("by_desk");
  expect(inOneTransaction(migration)).toContain("\ncreate unique index if not exists by_desk on");
  expect(() => parseMigration("0100_next", `select;\n${INDEX}`)).toThrow(/0100_next.*no other statement/);
});
