import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { assertDefined, SetupError } from "../platform/errors.ts";
import { array, raw, sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";

// A deployment lives in one Postgres schema: the first on the connection's search_path.

export const MIGRATIONS_DIRECTORY = fileURLToPath(new URL("../../../migrations", import.meta.url));
export const MIGRATIONS_TABLE = "firmquote_migrations";

const SET_PATH = "?options=-csearch_path=NAME in DATABASE_URL";

export interface Schema {
  name: string;
  role: string;
  applied: string[];
  missing: string[];
  /** Whether `applied` was read from `public.migrations`, as format 1 kept it. */
  inOldTable: boolean;
}

const migrationNames = () => readdirSync(MIGRATIONS_DIRECTORY).flatMap((file) => /^(.*)\.sql$/.exec(file)?.[1] ?? []);

/** Says which migrations have run. It refuses a search_path that is of no use, and a schema from a later release. */
export async function readSchema(db: Queryable): Promise<Schema> {
  const { name, role, isEmpty, hasTable } = await locate(db);
  const inOldTable = !isEmpty && !hasTable;
  const rows = isEmpty ? [] : await listMigrations(db, inOldTable ? "public.migrations" : MIGRATIONS_TABLE);
  const ours = migrationNames();
  // Another program may have added its own rows to the old table.
  const unknown = hasTable && rows.find(({ name }) => !ours.includes(name));
  if (unknown) {
    throw new SetupError(
      `The database's schema is newer than this program (it has ${unknown.name}). Upgrade firmquote.`,
    );
  }
  const applied = ours.filter((name) => rows.some((row) => row.name === name));
  return { name, role, applied, missing: ours.filter((name) => !applied.includes(name)), inOldTable };
}

function listMigrations(db: Queryable, table: string): Promise<{ name: string }[]> {
  return db.query<{ name: string }>(sql`select name from ${raw(table)}`).catch((error) => {
    // No such table, or no such column: a dump of one schema, say, has left the old table behind.
    if (error.code !== "42P01" && error.code !== "42703") return explainDenial(error);
    throw new SetupError(`firmquote's tables are here, but their list of migrations is not. Restore ${table} too.`);
  });
}

async function locate(db: Queryable) {
  type Row = { name: string | null; role: string; path: string; home: string | null; hasTable: boolean };
  const [row] = await db.query<Row>(sql`
    select current_schema() as name, current_user as role, current_setting('search_path') as path,
      (
        select nspname from pg_class join pg_namespace on pg_namespace.oid = relnamespace
        join pg_attribute on attrelid = pg_class.oid and attname = 'secret_fingerprints'
        where pg_class.oid = to_regclass('deployment')
      ) as home,
      exists (select from pg_tables where schemaname = current_schema() and tablename = ${MIGRATIONS_TABLE}) as "hasTable"`);
  const { name, role, path, home, hasTable } = assertDefined(row);
  if (name === null) {
    throw new SetupError(
      `The search_path (${path}) names no schema that the role ${role} may use. Create the schema and grant USAGE on it, or name another with ${SET_PATH}.`,
    );
  }
  // Either guess could be a disaster: to serve another deployment's books, or to start empty ones in front of our own.
  if (home !== null && home !== name) {
    throw new SetupError(
      `The search_path starts with ${name}, but leads on to firmquote's tables in ${home}. Name only the one that you mean, with ${SET_PATH}.`,
    );
  }
  return { name, role, hasTable, isEmpty: home === null && !hasTable };
}

/** Refuses a role that would start an edge or a worker, and then fail in the middle of a trade. */
export async function checkGrants(db: Queryable): Promise<void> {
  // The schema may hold another program's tables too, so ours are known from the migrations.
  const text = migrationNames().map((name) => readFileSync(join(MIGRATIONS_DIRECTORY, `${name}.sql`), "utf8"));
  const created = (kind: string) =>
    array("text", text.join("\n").match(RegExp(`(?<=^create ${kind} )\\w+`, "gm")) ?? []);
  const [lack] = await db.query<Record<"what" | "schema" | "role", string>>(sql`
    select what, quote_ident(current_schema()) as schema, quote_ident(current_user) as role from (
      select privilege || ' on the table ' || name as what
      from unnest(${created("table")}) name, unnest(array['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege
      where not has_table_privilege(to_regclass(name), privilege)
      union all
      select 'USAGE on the sequence ' || name from unnest(${created("sequence")}) name
      where not has_sequence_privilege(to_regclass(name), 'USAGE')
    ) lacks limit 1`);
  if (lack) throw new SetupError(`The role ${lack.role} lacks ${lack.what}. ${howToGrant(lack.schema, lack.role)}`);
}

/** Rethrows an error, as one line if it is Postgres denying a privilege. */
export function explainDenial(error: unknown): never {
  if (!(error instanceof pg.DatabaseError && error.code === "42501")) throw error;
  throw new SetupError(`DATABASE_URL's role lacks a grant (${error.message}). ${howToGrant("SCHEMA", "ROLE")}`);
}

const howToGrant = (schema: string, role: string) =>
  `As the owner, run: grant select, insert, update, delete on all tables in schema ${schema} to ${role}; ` +
  `grant usage on all sequences in schema ${schema} to ${role};`;
