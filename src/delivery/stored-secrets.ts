import type { Cipher } from "../platform/cipher.ts";
import type { Log } from "../platform/log.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { array, raw, sql, table, where } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";

/** Every column that holds encrypted values. */
const COLUMNS = [
  { kind: "relay", from: raw("relays"), column: raw("secret") },
  { kind: "webhook", from: raw("webhooks"), column: raw("secret") },
  { kind: "webhook", from: raw("webhooks"), column: raw("basic_auth") },
  // A link works by its hash, so one that cannot be decrypted only cannot be shown again.
  { kind: "link", from: raw("links"), column: raw("secret"), isOptional: true },
  // A new key takes the place of one that cannot be decrypted.
  { kind: "receipt key", from: raw("receipt_keys"), column: raw("private_key"), isOptional: true },
];
const MAX_NAMED = 20;

type Column = (typeof COLUMNS)[number];
type Row = { id: string; stored: string };

const ROWS_PER_READ = 2000;

async function* pagesOf(db: Queryable, { from, column }: Column): AsyncGenerator<Row[]> {
  let after: string | undefined;
  do {
    const rows = await db.query<Row>(sql`
      select id, ${column} as stored from ${from} ${where(sql`${column} is not null`, after && sql`id > ${after}`)}
      order by id limit ${ROWS_PER_READ}`);
    yield rows;
    after = rows[ROWS_PER_READ - 1]?.id;
  } while (after);
}

const encrypted = table<Row & { before: string }>("encrypted", {
  id: ["uuid", (row) => row.id],
  before: ["text", (row) => row.before],
  stored: ["text", (row) => row.stored],
});

/** Changes nothing. `outdated` columns have values that are in the clear, or under other secrets as well as ours. */
export async function inspectStoredSecrets(db: Queryable, cipher: Cipher) {
  const [outdated, unreadable] = [new Set<Column>(), new Set<string>()];
  for (const column of COLUMNS) {
    for await (const rows of pagesOf(db, column)) {
      for (const { id, stored } of rows) {
        const isCurrent = cipher.isCurrent(stored);
        if (isCurrent && column.isOptional) continue;
        if (cipher.decrypt(stored, id) !== null) {
          if (!isCurrent) outdated.add(column);
        } else if (!column.isOptional) unreadable.add(`${column.kind} ${id}`);
      }
    }
  }
  return { outdated: [...outdated], warning: unreadable.size > 0 ? describeUnreadable([...unreadable]) : undefined };
}

function describeUnreadable(owners: string[]): string {
  const more = owners.length > MAX_NAMED ? ` and ${owners.length - MAX_NAMED} more` : "";
  return (
    `FIRMQUOTE_SECRET cannot decrypt the secret of ${owners.slice(0, MAX_NAMED).join(", ")}${more}. ` +
    "Add the earlier FIRMQUOTE_SECRET after a comma. If that is lost, PUT each relay, and create each webhook anew."
  );
}

/**
 * Encrypts what is stored under exactly this process's secrets, which is how an upgrade and a rotation take effect.
 * A value that it cannot read is left as it is, since its secret may yet be found.
 */
export async function encryptStoredSecrets(postgres: Postgres, cipher: Cipher, log: Log): Promise<void> {
  const { outdated, warning } = await inspectStoredSecrets(postgres, cipher);
  if (warning) log.error(warning);
  for (const column of outdated) {
    for await (const rows of pagesOf(postgres, column)) {
      const changed = rows.flatMap(({ id, stored }) => {
        const text = cipher.isCurrent(stored) ? null : cipher.decrypt(stored, id);
        return text === null ? [] : { id, before: stored, stored: cipher.encrypt(text, id) };
      });
      // Locked in order, since other processes may be starting too. A value that has changed meanwhile is left.
      await postgres.transaction((tx) =>
        tx.commit(
          sql`select from ${column.from} where id = any(${array(
            "uuid",
            changed.map(({ id }) => id),
          )}) order by id for no key update`,
          sql`update ${column.from} set ${column.column} = encrypted.stored
            from ${encrypted(changed)} where encrypted.id = ${column.from}.id and ${column.column} = encrypted.before`,
        ),
      );
    }
  }
}
