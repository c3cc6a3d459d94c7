import { afterAll, expect, test } from "vitest";
import { Outage } from "../../../src/platform/errors.ts";
import { Postgres } from "../../../src/platform/postgres/pool.ts";
import { insert, raw, sql } from "../../../src/platform/postgres/sql.ts";
import { startProxy } from "../../support/proxy.ts";
import { newDatabase } from "../../support/shared.ts";

// With one connection, each test also shows that the one before left it fit for use.
const postgres = new Postgres(await newDatabase("template0"), { connections: 1 });
await postgres.query(sql`create table notes (id int primary key, note text, body text, at timestamptz)`);
afterAll(() => postgres.close());

const add = (id) => sql`insert into notes (id) values (${id})`;
const stored = async (...ids) =>
  (await postgres.query(sql`select id from notes where id = any(${ids}) order by id`)).map(({ id }) => id);

test.each(["default", "prepared"])("in %s mode, statements that travel together get their own rows", async (mode) => {
  for (const n of [1, 2]) {
    const results = await postgres.transaction(
      (tx) =>
        Promise.all([
          tx.query(sql`select ${n}::int as n, null as nothing, '' as empty`),
          tx.query(sql`delete from notes where id < 0`),
          tx.query(sql`select ${n + 10}::int as n, null as nothing, '' as empty`),
          tx.query(sql`select from generate_series(1, ${n}::int)`),
          tx.query(sql`select '2030-01-02 04:04:05.678+01'::timestamptz as at, '{"a": [1]}'::jsonb as json`),
        ]),
      mode,
    );
    expect(results).toEqual([
      [{ n, nothing: null, empty: "" }],
      [],
      [{ n: n + 10, nothing: null, empty: "" }],
      Array(n).fill({}),
      [{ at: "2030-01-02T03:04:05.678Z", json: { a: [1] } }],
    ]);
  }
});

test("a commit that travels with a failed write fails with that write's error, and commits nothing", async () => {
  const outcomes = [];
  const attempt = postgres.transaction(async (tx) => {
    await tx.query(add(1));
    outcomes.push(...(await Promise.allSettled([tx.query(add(2)), tx.query(add(1)), tx.commit()])));
  });
  await expect(attempt).rejects.toMatchObject({ code: "23505" });
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual([undefined, "23505", "23505"]);
  expect(await stored(1, 2)).toEqual([]);
});

test("an error that the work swallows still fails the transaction", async () => {
  const attempt = postgres.transaction(async (tx) => {
    await tx.query(add(3));
    await tx.query(sql`select 1 / 0`).catch(() => {});
  });
  await expect(attempt).rejects.toMatchObject({ code: "22012" });
  expect(await stored(3)).toEqual([]);
});

test("a prepared statement whose first run failed can be run again", async () => {
  const share = (n) => postgres.query(sql`select 6 / ${n}::int as share`, "prepared");
  await expect(share(0)).rejects.toMatchObject({ code: "22012" });
  expect(await share(2)).toEqual([{ share: 3 }]);
  expect(await share(3)).toEqual([{ share: 2 }]);
});

test("work that throws while its statements are under way is rolled back", async () => {
  const attempt = postgres.transaction(async (tx) => {
    void tx.query(add(4));
    throw new Error("changed my mind");
  });
  await expect(attempt).rejects.toThrow("changed my mind");
  expect(await stored(4)).toEqual([]);
});

test("a time-out holds for the statements that travel with its setting, and counts as an outage", async () => {
  const error = await postgres
    .transaction((tx) =>
      Promise.all([
        tx.query(sql`select set_config('statement_timeout', '50', true)`),
        tx.query(sql`select pg_sleep(60)`),
      ]),
    )
    .catch((error) => error);
  expect(error).toBeInstanceOf(Outage);
  expect(error.message).toContain("statement timeout");
});

// Raised by hand, since each of these time-outs exists in only some versions of Postgres.
test.each([
  ["transaction_timeout", "25P04"],
  ["old_snapshot_threshold", "72000"],
  ["idle_session_timeout", "57P05"],
])("the error of %s counts as an outage", async (_, code) => {
  await expect(postgres.query(raw(`do $$ begin raise sqlstate '${code}'; end $$`))).rejects.toBeInstanceOf(Outage);
});

test.each([
  ["together", 100, (notes) => [notes]],
  ["one at a time", 200, (notes) => notes.map((note) => [note])],
])("an insert keeps awkward text as it is, with its rows %s", async (_, firstId, split) => {
  const insertNotes = insert("notes", ["at"], {
    id: ["int", ({ id }) => String(id)],
    note: ["text", ({ note }) => note],
    body: ["document", ({ note }) => JSON.stringify(note)],
  });
  const notes = [null, "NULL", "", 'a "b", {c} \\ \n\t😀'].map((note, i) => ({ id: firstId + i, note }));
  const at = "2030-01-02T03:04:05.678Z";
  for (const some of split(notes)) await postgres.transaction((tx) => tx.write(insertNotes(some, at)), "prepared");
  expect(await postgres.query(sql`select * from notes where id / 100 = ${firstId / 100} order by id`)).toEqual(
    notes.map(({ id, note }) => ({ id, note, body: JSON.stringify(note), at })),
  );
});

// Behind a pooler, a name that one client prepared is met by another.
test("a statement's name means the same SQL on every connection", async () => {
  const url = await newDatabase("template0");
  const statements = [sql`select 'one'`, sql`select 'two'`];
  const prepared = [];
  for (const order of [statements, statements.toReversed()]) {
    const pool = new Postgres(url, { connections: 1 });
    for (const statement of order) await pool.query(statement, "prepared");
    prepared.push(await pool.query(sql`select name, statement from pg_prepared_statements order by name`));
    await pool.close();
  }
  expect(prepared[0].length).toBeGreaterThanOrEqual(2);
  expect(prepared[1]).toEqual(prepared[0]);
});

// PgBouncer 1.21 and later remember a name even if Postgres refused its statement, and hang up when it is sent again.
test("no name is prepared twice on a connection, and failures leave few statements behind", async (t) => {
  const proxy = await startProxy(await newDatabase("template0"));
  const pool = new Postgres(proxy.url, { connections: 1 });
  t.onTestFinished(() => pool.close().then(proxy.close));
  let sent = "";
  proxy.inspect = (bytes, direction) => {
    if (direction === "request") sent += bytes.toString("latin1");
  };
  const divideBy = (n) =>
    pool.transaction((tx) => tx.commit(sql`select 6 / ${n}::int`, sql`select 'behind' as place`), "prepared");
  for (let i = 0; i < 10; i++) await expect(divideBy(0)).rejects.toMatchObject({ code: "22012" });
  for (const n of [1, 2, 3]) await divideBy(n);

  const parsed = sent.match(/firmquote_[\w-]+(?=\0select)/g);
  expect(parsed).toEqual([...new Set(parsed)]);
  const kept = await pool.query(sql`
    select statement from pg_prepared_statements where statement not like '%set_config%' order by statement collate "C"`);
  expect(kept.map((row) => row.statement)).toEqual([
    "select 'behind' as place",
    "select 6 / $1::int",
    "select 6 / $1::int",
  ]);
});
