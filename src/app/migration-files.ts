import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { assertDefined, SetupError } from "../platform/errors.ts";

const DIRECTORY = fileURLToPath(new URL("../../../migrations", import.meta.url));

/** A file of migrations/. CONTRIBUTING.md says how to write each kind. */
export interface Migration {
  name: string;
  text: string;
  /** Unless a line starts with `-- Compatible`, which promises that the release before can serve during and after it. */
  breaking: boolean;
  /** The index that the migration creates or drops concurrently, which cannot be done in a transaction. */
  concurrentIndex: string | undefined;
}

const CONCURRENTLY = /^(?:create (?:unique )?index concurrently if not|drop index concurrently if) exists (\w+)/im;

export function parseMigration(name: string, text: string): Migration {
  const concurrentIndex = CONCURRENTLY.exec(text)?.[1];
  const statements = text
    .replace(/--.*/g, "")
    .split(";")
    .filter((statement) => statement.trim());
  // Checked here, because a first install would run the file, and only an upgrade beside trading would fail.
  if (concurrentIndex && statements.length > 1) {
    throw new SetupError(`${name} changes an index concurrently, so it may hold no other statement.`);
  }
  return { name, text, breaking: !/^-- Compatible\b/m.test(text), concurrentIndex };
}

/** This release's migrations, in their order. */
export function readMigrations(): Migration[] {
  return readdirSync(DIRECTORY)
    .flatMap((file) => /^(.*)\.sql$/.exec(file)?.[1] ?? [])
    .sort()
    .map((name) => parseMigration(name, readFileSync(join(DIRECTORY, `${name}.sql`), "utf8")));
}

export const lastMigration = () => assertDefined(readMigrations().at(-1)).name;

/** The migration's SQL in a form that a transaction can hold. */
export const inOneTransaction = ({ text }: Migration) =>
  text.replace(CONCURRENTLY, (statement) => statement.replace(/ concurrently/i, ""));
