import pg from "pg";
import { assertDefined, SetupError } from "../platform/errors.ts";
import { array, raw, sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { type Migration, readMigrations } from "./migration-files.ts";

// A deployment lives in one Postgres schema: the first on the connection's search_path.

export const MIGRATIONS_TABLE = "firmquote_migrations";

const SET_PATH = "?options=-csearch_path=NAME in DATABASE_URL";

export interface Schema {
  name: string;
  role: string;
  applied: string[];
  missing: Migration[];
  /** The compatible migrations of later releases. */
  newer: string[];
  /** Whether `applied` was read from `public.migrations`, as format 1 kept it. */
  inOldTable: boolean;
}

/** Says which migrations have run. It refuses a search_path that is of no use, and a later release's breaking migration. */
export async function readSchema(db: Queryable): Promise<Schema> {
  const { name, role, isEmpty, hasTable } = await locate(db);
  const inOldTable = !isEmpty && !hasTable;
  const rows = isEmpty ? [] : await listMigrations(db, inOldTable ? "public.migrations" : MIGRATIONS_TABLE);
  const ours = readMigrations();
  // Another program may have added its own rows to the old table.
  const newer = hasTable ? rows.filter((row) => !ours.some(({ name }) => name === row.name)) : [];
  const breaking = newer.find(({ breaking }) => breaking);
  if (breaking) throw new SetupError(tooNew(breaking.name));
  const missing = ours.filter(({ name }) => !rows.some((row) => row.name === name));
  const applied = ours.filter((migration) => !missing.includes(migration));
  return { name, role, applied: namesOf(applied), missing, newer: namesOf(newer), inOldTable };
}

export const namesOf = (migrations: { name: string }[]) => migrations.map(({ name }) => name);

/** SQL that lists a migration as run. */
export const recordOf = ({ name, breaking }: Migration) =>
  `insert into ${MIGRATIONS_TABLE} (name, run_on, breaking) values (${pg.escapeLiteral(name)}, now(), ${breaking})`;

export const tooNew = (migration: string) =>
  `The database's schema is newer than this program (it has ${migration}, which is breaking). Upgrade firmquote.`;

function listMigrations(db: Queryable, table: string) {
  // Through JSON, because the lists of 0.1.0 and 0.2.0 lack the column.
  const query = sql`select name, (to_json(listed) ->> 'breaking')::boolean is not false as breaking
    from ${raw(table)} listed order by name`;
  return db.query<Pick<Migration, "name" | "breaking">>(query).catch((error) => {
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
  const text = readMigrations().map(({ text }) => text);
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
