import { randomUUID } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startRedis } from "../../src/dev/redis.ts";
import { ok } from "../support/caller.ts";
import { deployForFile } from "../support/helpers.ts";
import { runCli } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";
import { AS_SHIPPED } from "../support/shared.ts";

// Its own Redis, since a shared one may have cached the scripts as they were written.
const redis = await startRedis({ dir: mkdtempSync(join(tmpdir(), "firmquote-redis-")) });
const hosted = await startProxy(redis.url);
afterAll(() => Promise.all([hosted.close(), redis.destroy()]));

// What hosted services lack is renamed on the wire, letter for letter.
hosted.inspect = (bytes, direction) => {
  const lacking = direction === "request" ? /(?<=call\(['"])info|set_repl/gi : /maxmemory/g;
  const renamed = bytes.toString("latin1").replace(lacking, (name) => "x".repeat(name.length));
  bytes.write(renamed, "latin1");
};
const app = await deployForFile({ ...AS_SHIPPED, redisUrl: redis.url, env: { REDIS_URL: hosted.url } });

test("a Redis whose scripts have no INFO or set_repl, and which hides its memory, is served with a warning", async () => {
  const acme = await app.counterparty();
  const [taken, cancelled] = await app.quotes(acme, 2);
  const first = await acme.accept(taken);
  expect(first.body.status).toBe("accepted");
  await app.settled();
  expect((await acme.accept(taken)).text).toBe(first.text);
  expect(await app.redis.hget(`${await app.prefix()}:repeats`, taken.id)).toBe("1");
  await ok(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`));

  expect(app.edges[0].output).toContain("does not say whether it evicts");
  for (const { output } of [...app.edges, ...app.workers]) expect(output).not.toContain("user_script");
});

test("doctor passes it, and leaves none of the keys with which it tried the scripts", async () => {
  expect(await app.cli("doctor")).toMatchObject({ code: 0 });
  const [{ id }] = await app.sql("select id from deployment");
  expect((await app.redis.keys("*")).filter((key) => !key.includes(id.slice(0, 8)))).toEqual([]);
});

test.for([
  ["a command that only a script calls", "-zcount"],
  ["a command of the queue's", "-xadd"],
  ["subscriptions", "-subscribe"],
])("a Redis that refuses %s is refused at the start, and by doctor in the same words", async ([, rule]) => {
  const username = randomUUID();
  await app.redis.acl("SETUSER", username, "on", ">secret", "~*", "&*", "+@all", rule);
  const env = { ...app.env, REDIS_URL: Object.assign(new URL(redis.url), { username, password: "secret" }).href };
  const doctor = await runCli(["doctor"], env, undefined, app.launch.programs);
  const [line] = doctor.stdout.match(/(?<=^error +)\S.*/m) ?? [];
  expect([doctor.code, line]).toEqual([1, expect.stringMatching(/^Redis refuses something that accepts need \(.+\)/)]);
  await expect(app.startWorker(env)).rejects.toThrow(`firmquote: ${line.slice(0, line.indexOf("("))}`);
});
