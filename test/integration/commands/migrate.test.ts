import { readdirSync } from "node:fs";
import pg from "pg";
import { expect, inject, test } from "vitest";
import { newDatabase, runCommand } from "../../support/shared.ts";

const MIGRATIONS = readdirSync("migrations").map((file) => file.replace(".sql", ""));

const envOf = (DATABASE_URL) => ({
  DATABASE_URL,
  REDIS_URL: inject("shared").redisUrl,
  FIRMQUOTE_SECRET: "s".repeat(32),
  PORT: "0",
});

const run = (command, env) => runCommand([command], env);

async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

test("several migrations at once run each step once, and running it again changes nothing", async () => {
  const env = envOf(await newDatabase("template0"));
  const runs = await Promise.all([1, 2, 3, 4].map(() => runCommand(["migrate"], env)));
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(runs.filter(({ stdout }) => stdout.startsWith("Ran "))).toHaveLength(1);

  const state = () =>
    query(env.DATABASE_URL, "select name, d.id from firmquote_migrations m, deployment d order by m.id");
  const before = await state();
  expect(before.map(({ name }) => name)).toEqual(MIGRATIONS);
  expect(await runCommand(["migrate"], env)).toMatchObject({ code: 0, stdout: "The schema is up to date.\n" });
  expect(await state()).toEqual(before);
});

test("a migration that fails leaves nothing behind", async () => {
  const env = envOf(await newDatabase("template0"));
  await query(env.DATABASE_URL, "create table trades (theirs int)");
  const { code, stderr } = await runCommand(["migrate"], env);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^firmquote: .*"trades" already exists.*\n$/)]);
  expect(await query(env.DATABASE_URL, "select to_regclass('quotes') as quotes")).toEqual([{ quotes: null }]);
});

test.for(["edge", "worker"])("the %s refuses a schema that is older than its own, or none", async (role) => {
  const older = envOf(await newDatabase());
  await query(
    older.DATABASE_URL,
    "delete from firmquote_migrations where id = (select max(id) from firmquote_migrations)",
  );
  for (const env of [older, envOf(await newDatabase("template0"))]) {
    expect(await run(role, env)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/older.*firmquote migrate/),
    });
  }
});

test.for(["edge", "worker", "migrate", "verify"])("%s refuses a schema that is newer than its own", async (command) => {
  const env = envOf(await newDatabase());
  await query(env.DATABASE_URL, "insert into firmquote_migrations (name, run_on) values ('9999_later', now())");
  expect(await run(command, env)).toMatchObject({ code: 1, stderr: expect.stringMatching(/newer.*9999_later/) });
});
