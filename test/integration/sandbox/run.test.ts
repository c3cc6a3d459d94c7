import { resolve } from "node:path";
import { expect, test } from "vitest";
import { FAULTS } from "../../../src/dev/sandbox/faults.ts";
import { startSandbox } from "../../support/sandbox.ts";

// A stall only lengthens this run: it goes on until every fault has been met, and every outcome learnt.
// `npm run test:sandbox` has the other seeds, and the planted mistakes.
test("the TypeScript example meets every fault and passes, and nothing is left", {
  timeout: 240_000,
}, async (context) => {
  // Under a shell that stays, so that only a kill of the whole group ends the example.
  const command = ["sh", "-c", '"$0" "$1"; exit', process.execPath, resolve("dist/examples/partner.js")];
  const env = { DATABASE_URL: "not a URL", REDIS_URL: "not a URL", HOST: "not a host" };
  const { result } = startSandbox(context, ["--seed", "1", "--seconds", "15", "--", ...command], { env });
  const { code, stdout, stderr, report, left } = await result;

  expect(stdout, stderr).toContain("PASSED with seed 1.");
  expect({ code, left }).toEqual({ code: 0, left: [] });
  expect(report).toMatchObject({ passed: true, findings: [] });
  for (const fault of Object.values(FAULTS)) expect(stderr).toContain(fault);
  expect(stdout + stderr + JSON.stringify(report)).not.toMatch(/fq[kt]_/);
});
