import { readFileSync } from "node:fs";
import pg from "pg";
import { expect, inject, onTestFinished, test } from "vitest";
import { SHUT_GATE } from "../../../src/books/quotes/gate.ts";
import { ok } from "../../support/caller.ts";
import { expectCleanBooks, whileLocked } from "../../support/helpers.ts";
import { deploy, newDatabase, runCommand } from "../../support/shared.ts";

const { redisUrl } = inject("shared");
const FORMAT_1 = ["0001_books", "0002_webhooks", "0003_ops"];

async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

const inSchema = (url, path) => `${url}?options=-csearch_path=${path}`;

/** A role with no grants, and the URL by which it connects. Roles are shared by a whole server. */
async function newRole(url) {
  const role = `role_${crypto.randomUUID().slice(0, 8)}`;
  const password = crypto.randomUUID();
  await query(url, `create role ${role} login password '${password}'`);
  return { role, url: Object.assign(new URL(url), { username: role, password }).href };
}

const run = (command, DATABASE_URL) =>
  runCommand([command], { DATABASE_URL, REDIS_URL: redisUrl, FIRMQUOTE_SECRET: "s".repeat(32), PORT: "0" });

const migrate = async (url) => expect(await run("migrate", url)).toMatchObject({ code: 0, stderr: "" });

async function expectOneLine(command, url, line) {
  const { code, stderr } = await run(command, url);
  expect(stderr).toMatch(line);
  expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
}

async function start(databaseUrl) {
  const deployment = await deploy({ databaseUrl });
  onTestFinished(() => deployment.close());
  return deployment;
}

/** What the first release's `migrate` made: its tables by the search_path, and their list always in `public`. */
function installFormat1(url) {
  const steps = FORMAT_1.map(
    (name) =>
      `${readFileSync(`migrations/${name}.sql`)}; insert into public.migrations values (default, '${name}', now());`,
  );
  const list =
    "create table public.migrations (id serial primary key, name varchar(255) not null, run_on timestamp not null);";
  return query(url, list + steps.join(""));
}

test("two deployments in one database keep apart, also under a role that cannot write to public", async () => {
  const database = await newDatabase("template0");
  const tenant = await newRole(database);
  await query(database, `create schema "Desk-A"; create schema authorization ${tenant.role}`);
  const urls = [inSchema(database, "%22Desk-A%22"), tenant.url];
  await Promise.all(urls.map(migrate));
  const [a, b] = await Promise.all(urls.map(start));
  expect(await query(database, "select from pg_tables where schemaname = 'public'")).toEqual([]);

  const [ofA, ofB] = await Promise.all([a, b].map((app) => app.counterparty({ id: "acme" })));
  const trade = await a.trade(ofA);
  expect((await b.desk.get(`/v1/trades/${trade.id}`)).status).toBe(404);
  expect((await ofB.accept(await a.quote(ofA))).body.code).toBe("unknown_token");

  // The lock that stops all trading stops it in one deployment only.
  await whileLocked(a, SHUT_GATE.text, SHUT_GATE.values, async () => {
    await b.trade(ofB);
    await ok(b.desk.post("/v1/quotes/cancel", { all: true }));
  });
  await Promise.all([a, b].map(expectCleanBooks));
});

test("a search_path that leads nowhere, or on to another deployment, gets one line", async () => {
  const database = await newDatabase();
  await query(database, "create schema second");
  await Promise.all([
    expectOneLine("migrate", inSchema(database, "typo"), /search_path \(typo\) names no schema.*Create the schema/),
    expectOneLine("migrate", inSchema(database, "second,public"), /starts with second.*tables in public/),
    expectOneLine("worker", inSchema(database, "second"), /schema \(second\) is older.*firmquote migrate/),
  ]);
});

test("a role is told which grant it lacks, and trades with those that it is told to get", async () => {
  const database = await newDatabase();
  const { role, url } = await newRole(database);
  await query(database, "create schema empty; grant usage on schema empty to public");
  await Promise.all([
    expectOneLine("migrate", inSchema(url, "empty"), /changed nothing.*permission denied.*CREATE on schema empty/),
    expectOneLine("worker", url, /lacks a grant \(permission denied for table firmquote_migrations\).*run: grant/),
  ]);
  await query(database, `grant select on all tables in schema public to ${role}`);
  const [verify, edge] = await Promise.all([
    run("verify", url),
    run("edge", url),
    expectOneLine("restored", url, /lacks a grant/),
  ]);
  expect([verify.code, edge.code]).toEqual([0, 1]);

  await query(database, /lacks INSERT on the table \w+\. As the owner, run: (.*)\n$/.exec(edge.stderr)[1]);
  const app = await start(url);
  const trade = await app.trade(await app.counterparty());
  await expect.poll(async () => (await app.desk.get("/v1/events")).text).toContain(trade.id);
});

test("another program's migrations table is left alone", async () => {
  const database = await newDatabase("template0");
  await query(database, "create table migrations as select 7 as version");
  await migrate(database);
  expect((await run("verify", database)).code).toBe(0);
  expect(await query(database, "table migrations")).toEqual([{ version: 7 }]);
});

test.for(["public", "desk"])("format 1's list is taken over in %s, and still keeps its program out", async (schema) => {
  const url = inSchema(await newDatabase("template0"), schema);
  await query(url, "create schema desk");
  await installFormat1(url);
  const before = await query(url, "select id from deployment");
  const oldList = async () =>
    (await query(url, "select name from public.migrations order by id")).map(({ name }) => name);

  // An upgrade that fails leaves the database as the old program knows it.
  await query(url, "create table orders_by_reference ()");
  await expectOneLine("migrate", url, /changed nothing.*already exists/);
  expect(await oldList()).toEqual(FORMAT_1);
  await query(url, "drop table orders_by_reference");

  await Promise.all([migrate(url), migrate(url)]);
  expect((await run("verify", url)).code).toBe(0);
  expect(await query(url, "select id from deployment")).toEqual(before);
  // It refuses to run on any name that it does not know.
  expect(await oldList()).toEqual([...FORMAT_1, "moved to firmquote_migrations"]);
});
