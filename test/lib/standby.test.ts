import { afterAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/dev/ports.ts";
import { Outage } from "../../src/lib/errors.ts";
import { Postgres } from "../../src/lib/postgres.ts";
import { sql } from "../../src/lib/sql.ts";
import { Standby } from "../../src/lib/standby.ts";
import { newDatabase } from "../support/shared.ts";

const url = await newDatabase("template0");
const [postgres, observer] = [new Postgres(url), new Postgres(url, { connections: 1 })];
await observer.query(sql`create table notes (id int primary key)`);
afterAll(() => Promise.all([postgres.close(), observer.close()]));

/** Longer than any test. Postgres itself would end the idle session after 4 s. */
const FOREVER = 600_000;

const waiting = () =>
  observer.query(sql`
    select pid from pg_stat_activity where datname = current_database() and state = 'idle in transaction'`);
const stored = (id) => observer.query(sql`select id from notes where id = ${id}`);
const add = (id) => (tx) => tx.query(sql`insert into notes values (${id}) returning pg_backend_pid() as pid`);

async function opened() {
  const standby = new Standby(postgres);
  standby.open(FOREVER);
  standby.open(FOREVER);
  await expect.poll(waiting).toHaveLength(1);
  return { standby, sessions: await waiting() };
}

test("the first work gets the transaction that waits, and is committed before it is answered", async () => {
  const { standby, sessions } = await opened();
  const [first, second] = await Promise.all([1, 2].map((id) => standby.transaction(add(id), "prepared")));
  expect(first).toEqual(sessions);
  expect(second).not.toEqual(sessions);
  expect([await stored(1), await stored(2), await waiting()]).toEqual([[{ id: 1 }], [{ id: 2 }], []]);
});

test("its work sees what was committed while it waited, and work of another mode leaves it waiting", async () => {
  const { standby, sessions } = await opened();
  expect(await standby.transaction(add(3))).not.toEqual(sessions);
  const read = (tx) => tx.query(sql`select pg_backend_pid() as pid from notes where id = 3`);
  expect(await standby.transaction(read, "prepared")).toEqual(sessions);
});

test("once one has ended, another can be opened", async () => {
  const { standby } = await opened();
  await standby.transaction(add(7), "prepared");
  standby.open(FOREVER);
  await expect.poll(waiting).toHaveLength(1);
  const sessions = await waiting();
  expect(await standby.transaction(add(8), "prepared")).toEqual(sessions);
});

test("work that throws is rolled back", async () => {
  const { standby } = await opened();
  const work = (tx) => add(4)(tx).then(() => Promise.reject(new Error("no")));
  await expect(standby.transaction(work, "prepared")).rejects.toThrow("no");
  expect([await stored(4), await waiting()]).toEqual([[], []]);
});

test("work that meets a lost session gets an outage, and the next try works", async () => {
  const { standby, sessions } = await opened();
  await observer.query(sql`select pg_terminate_backend(${sessions[0].pid}, 5000)`);
  await expect(standby.transaction(add(5), "prepared")).rejects.toBeInstanceOf(Outage);
  await standby.transaction(add(5), "prepared");
  expect(await stored(5)).toEqual([{ id: 5 }]);
});

test("with no work, it gives its connection back", async () => {
  const small = new Postgres(url, { connections: 1 });
  onTestFinished(() => small.close());
  new Standby(small).open(10);
  expect(await small.query(sql`select 1 as one`)).toEqual([{ one: 1 }]);
});

test("with Postgres down, only work hears of it", async () => {
  const down = new Postgres(`postgres://127.0.0.1:${await freePort()}/none`);
  onTestFinished(() => down.close());
  const standby = new Standby(down);
  standby.open(FOREVER);
  await expect(standby.transaction(add(6), "prepared")).rejects.toBeInstanceOf(Outage);
});
