import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { runCli } from "../../support/processes.ts";
import { startProxy } from "../../support/proxy.ts";
import { deployOn, runCommand } from "../../support/shared.ts";
import { startStores } from "../../support/stores.ts";

let stores;
let deployment;

beforeAll(async () => {
  stores = await startStores({ postgresSettings: { synchronous_commit: "off" } });
  deployment = await deployOn(stores);
});
afterAll(async () => {
  await deployment.close();
  await stores.close();
});

async function expectRefusal(role, env, line) {
  const { code, stderr } = await runCommand([role], { ...deployment.env, ...env });
  expect(stderr).toMatch(line);
  expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
  return stderr;
}

test("--version prints the package's", async () => {
  expect((await runCli(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("a missing setting, or a secret that the deployment does not share, gets one line", async () => {
  await expectRefusal("worker", { REDIS_URL: " " }, /REDIS_URL is not set/);
  await expectRefusal("worker", { FIRMQUOTE_SECRET: "x".repeat(32) }, /FIRMQUOTE_SECRET shares no secret/);
});

test.for(["DATABASE_URL", "REDIS_URL"])(
  "a store at %s that is away, or refuses the password, gets one line",
  async (name) => {
    const proxy = await startProxy(deployment.env[name]);
    onTestFinished(proxy.close);
    proxy.cut();
    const line = new RegExp(`Cannot reach .* correct ${name}`);
    await expectRefusal("edge", { [name]: proxy.url }, line);
    const wrong = Object.assign(new URL(deployment.env[name]), { password: "wrong-word" }).href;
    const said = await expectRefusal("worker", { [name]: wrong }, line);
    expect(said).toMatch(/password/);
    expect(said).not.toContain("wrong-word");
  },
);

test("a port that is taken gets one line", async () => {
  const squatter = createServer().listen(0, "127.0.0.1");
  await once(squatter, "listening");
  onTestFinished(() => squatter.close());
  await expectRefusal("edge", { PORT: String(squatter.address().port) }, /EADDRINUSE.*PORT/);
});

test("a database that Redis does not have is refused", async () => {
  await expectRefusal("edge", { REDIS_URL: `${deployment.redisUrl}/99` }, /DB index is out of range.*REDIS_URL/);
});

test("a Redis that evicts is refused", async () => {
  await deployment.redis.config("SET", "maxmemory-policy", "allkeys-lru");
  await expectRefusal("worker", {}, /maxmemory-policy to noeviction/);
  await deployment.redis.config("SET", "maxmemory-policy", "noeviction");
});

test("a Postgres with fsync off is refused", async () => {
  const postgres = await startPostgres({ dir: mkdtempSync(join(tmpdir(), "firmquote-")), settings: { fsync: "off" } });
  onTestFinished(() => postgres.destroy());
  await expectRefusal("worker", { DATABASE_URL: postgres.url }, /fsync/);
});

test("trades commit synchronously on a server whose default is not to", async () => {
  await deployment.sql("alter table trades add column committed text default current_setting('synchronous_commit')");
  await deployment.trade(await deployment.counterparty());
  expect(await deployment.sql("select committed, current_setting('synchronous_commit') as usual from trades")).toEqual([
    { committed: "on", usual: "off" },
  ]);
});

test("a .env file is read as people save it, and the environment wins over it", async () => {
  const dir = mkdtempSync(join(tmpdir(), "firmquote-env-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const text = `\uFEFFexport DATABASE_URL = "${deployment.databaseUrl}"  # the books\r\n  \r\n# more\r\n`;
  writeFileSync(join(dir, ".env"), text);
  expect((await runCommand(["migrate"], {}, dir)).stdout).toContain("up to date");
  expect((await runCommand(["migrate"], { DATABASE_URL: "wrong" }, dir)).stderr).toContain("DATABASE_URL is not valid");
  writeFileSync(join(dir, ".env"), "OTHER=a#b\nDATABASE_URL=postgres://desk:pass#word@localhost/books\n");
  expect((await runCommand(["migrate"], {}, dir)).stderr).toMatch(
    /^firmquote: DATABASE_URL in .env holds a #.*%23.*\n$/,
  );
  writeFileSync(join(dir, ".env"), text, "utf16le");
  expect((await runCommand(["migrate"], {}, dir)).stderr).toMatch(/\.env.*UTF-8/);
});

test("keys are created, listed and revoked from the command line", async () => {
  const key = JSON.parse((await deployment.cli("keys", "create", "--role", "ops", "--json")).stdout);
  expect(key).toEqual({ id: expect.any(String), role: "ops", counterpartyId: null, secret: expect.any(String) });
  const me = async () => (await deployment.caller(key.secret).get("/v1/me")).status;
  expect(await me()).toBe(200);
  expect((await deployment.cli("keys", "revoke", key.id)).code).toBe(0);
  await expect.poll(me, { timeout: 5000 }).toBe(401);
  expect((await deployment.cli("keys", "list")).stdout).toMatch(new RegExp(`${key.id}.*revoked`));
  expect((await deployment.cli("keys", "create", "--role", "counterparty")).stderr).toContain(
    "--counterparty is required",
  );
});

test("the logs follow an accept from the edge to the worker by its quote id", async () => {
  const { quoteId } = await deployment.trade(await deployment.counterparty());
  const about = (running) => running.logs().filter((line) => JSON.stringify(line).includes(quoteId));
  await expect.poll(() => about(deployment.edges[0])).toMatchObject([{ msg: "accepts recorded", quoteIds: [quoteId] }]);
  await expect
    .poll(() => about(deployment.workers[0]))
    .toMatchObject([{ msg: "accepts decided", accepted: [quoteId] }]);
});
