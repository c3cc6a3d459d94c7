import { expect, onTestFinished, test } from "vitest";
import { deployForFile } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { newDatabase, runCommand } from "../../support/shared.ts";

const app = await deployForFile({ workers: 0 });

async function doctor(env) {
  const { code, stdout, stderr } = await runCommand(["doctor"], { ...app.env, ...env });
  expect(stderr).toBe("");
  expect(stdout).toMatch(/^((ok|warning|error) +\S.*\n)+$/);
  return { code, stdout, errors: stdout.match(/(?<=^error +)\S.*/gm) ?? [] };
}

test("a running deployment passes, and is not changed by a trial of its next secret", async () => {
  await app.desk.post("/v1/relays", { counterpartyId: (await app.counterparty()).id });
  const state = () => app.sql("select secret_fingerprints, secret from deployment, relays");
  const before = await state();
  const { code, stdout } = await doctor({
    PORT: new URL(app.url).port,
    FIRMQUOTE_SECRET: `${app.env.FIRMQUOTE_SECRET},${"n".repeat(32)}`,
  });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^warning +PUBLIC_URL is not set/m)]);
  expect(stdout).not.toContain(app.env.FIRMQUOTE_SECRET);
  expect(await state()).toEqual(before);
});

test("it names every fault at once", async () => {
  const redis = await startProxy(app.redisUrl);
  onTestFinished(redis.close);
  redis.cut();
  const env = { PORT: "80a", LOG_LEVEL: "loud", DATABASE_URL: await newDatabase("template0"), REDIS_URL: redis.url };
  expect(await doctor(env)).toMatchObject({
    code: 1,
    errors: [/^LOG_LEVEL/, /^PORT/, /firmquote migrate/, /Cannot reach Redis/].map((line) =>
      expect.stringMatching(line),
    ),
  });
});

test.for([
  ["a secret of another deployment", { FIRMQUOTE_SECRET: "x".repeat(32) }],
  ["a read-only database", { DATABASE_URL: `${app.databaseUrl}?options=-cdefault_transaction_read_only=on` }],
  ["a certificate that is missing", { DATABASE_URL: `${app.databaseUrl}?sslrootcert=/no/such/file` }],
])("it refuses %s in an edge's own words", async ([, env]) => {
  const [edge, { code, errors }] = await Promise.all([runCommand(["edge"], { ...app.env, ...env }), doctor(env)]);
  expect([code, edge.code]).toEqual([1, 1]);
  expect(errors.map((error) => `firmquote: ${error}\n`)).toEqual([edge.stderr]);
});
