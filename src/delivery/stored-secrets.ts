import type { Cipher } from "../platform/cipher.ts";
import type { Log } from "../platform/log.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { raw, sql, table } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";

/** Every column that holds encrypted values. */
const COLUMNS = [
  { kind: "relay", from: raw("relays"), column: raw("secret") },
  { kind: "webhook", from: raw("webhooks"), column: raw("secret") },
  { kind: "webhook", from: raw("webhooks"), column: raw("basic_auth") },
];
const MAX_NAMED = 20;

type Column = (typeof COLUMNS)[number];
type Row = { id: string; stored: string };

const valuesIn = ({ from, column }: Column) =>
  sql`select id, ${column} as stored from ${from} where ${column} is not null order by id`;

const encrypted = table<Row>("encrypted", { id: ["uuid", (row) => row.id], stored: ["text", (row) => row.stored] });

/** Changes nothing. `outdated` columns have values that are in the clear, or under other secrets as well as ours. */
export async function inspectStoredSecrets(db: Queryable, cipher: Cipher) {
  const [outdated, unreadable] = [new Set<Column>(), new Set<string>()];
  for (const column of COLUMNS) {
    for (const { id, stored } of await db.query<Row>(valuesIn(column))) {
      if (cipher.decrypt(stored, id) === null) unreadable.add(`${column.kind} ${id}`);
      else if (!cipher.isCurrent(stored)) outdated.add(column);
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
    await postgres.transaction(async (tx) => {
      const rows = await tx.query<Row>(sql`${valuesIn(column)} for no key update`);
      const changed = rows.flatMap(({ id, stored }) => {
        const text = cipher.isCurrent(stored) ? null : cipher.decrypt(stored, id);
        return text === null ? [] : { id, stored: cipher.encrypt(text, id) };
      });
      await tx.commit(sql`
        update ${column.from} set ${column.column} = encrypted.stored
        from ${encrypted(changed)} where encrypted.id = ${column.from}.id`);
    });
  }
}
