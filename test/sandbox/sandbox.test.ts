import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { compactVerify, createLocalJWKSet } from "jose";
import { describe, test } from "vitest";
import { projectWithPackage } from "../integration/docs/project.ts";
import { runPython } from "../support/python.ts";
import { rulesIn, startSandbox } from "../support/sandbox.ts";

const NODE = process.execPath;
const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
/** Set SEED to try the planted mistakes and the allowed styles on other seeds. */
const FIRST_SEED = Number(process.env.SEED ?? 1);

const options = (seed, seconds) => ["--seed", String(seed), "--seconds", String(seconds), "--"];
const withHabit = (habit) => [NODE, resolve("test/sandbox/partner.mjs"), habit];

/** How to run each example, and how to read what it has stored. */
const EXAMPLES = {
  "partner.ts": {
    command: [NODE, resolve("dist/examples/partner.js")],
    async records(folder) {
      const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
      const receipts = readdirSync(join(folder, "receipts")).map((name) => read(`receipts/${name}`));
      return { trades: Object.values(read("book.json").trades), receipts };
    },
  },
  "partner.py": {
    command: ["/usr/bin/python3", resolve("examples/partner.py")],
    says: /It refused a forged delivery/,
    records: (folder) =>
      runPython(
        `import sqlite3
db = sqlite3.connect(input)
read = lambda query: [json.loads(text) for (text,) in db.execute(query)]
print(json.dumps({"trades": read("select trade from trades"), "receipts": read("select receipt from receipts")}))`,
        join(folder, "book.db"),
      ),
  },
};

const termsOf = (trades) =>
  trades
    .map((it) => [it.id, it.version, it.status, it.side, it.quantity, it.price, it.counterpartyReference].join(" "))
    .sort();

describe.concurrent("the sandbox", () => {
  test("runs from an installed package, with no options, and links to that package's docs", async (context) => {
    const { expect } = context;
    const cwd = await projectWithPackage();
    context.onTestFinished(() => rmSync(cwd, { recursive: true }));
    writeFileSync(join(cwd, ".env"), "DATABASE_URL=not#a URL\n");
    const installed = join(cwd, "node_modules/firmquote");
    const run = (...command) =>
      startSandbox(context, ["--", ...command], { cwd, cli: join(installed, "dist/src/cli.js") }).result;

    const tsx = ["env", "TSX_DISABLE_CACHE=1", NODE, "--import", resolve("node_modules/tsx/dist/loader.mjs")];
    // As `npm init` leaves it.
    writeFileSync(join(cwd, "package.json"), '{"type": "commonjs"}');
    writeFileSync(join(cwd, "partner.ts"), readFileSync(join(installed, "examples/partner.ts")));
    const { code, stdout, stderr } = await run(...tsx, "partner.ts");
    expect(code, stderr + stdout).toBe(0);

    const page = fileURLToPath((await run("false")).report.findings[0].link);
    expect([page, existsSync(page)]).toEqual([join(installed, "docs/sandbox.md"), true]);
  });

  test.for([
    ["is a slow shell script", ["sh", resolve("test/sandbox/partner.sh")]],
    ...[
      "asks for each quote",
      "reads the feed in pages",
      "sends batches, and polls for their outcomes",
      "sends everything twice at once",
    ].map((habit) => [habit, withHabit(habit)]),
  ])("passes a partner that %s", async ([, command], context) => {
    const { code, stdout, stderr } = await startSandbox(context, [...options(FIRST_SEED, 15), ...command]).result;
    context.expect(code, stderr + stdout).toBe(0);
  });

  test.for(
    [
      ["makes a key for each attempt", "one-trade-per-task"],
      ["takes a new token after no answer", "one-trade-per-task"],
      ["forgets its tokens in a crash", "one-trade-per-task"],
      ["takes no answer for a failure", "learn-every-outcome"],
      ["drops what a crash cut short", "learn-every-outcome"],
      ["reconnects from now", "read-every-change"],
      ["restarts its stream from now", "read-every-change"],
      ["ignores Retry-After", "honour-retry-after", /Retry-After was \d s, and \d+ repeats came .* too early/],
      ["tries anew if the lists lack its task", "one-trade-per-task", /made 2 .*reached the desk late/],
    ].map(([habit, rule, says = /./], i) => [habit, rule, FIRST_SEED + i, says]),
  )("fails a partner that %s, by %s alone (seed %d)", async ([habit, rule, seed, says], context) => {
    const { expect } = context;
    const { result } = startSandbox(context, [...options(seed, 15), ...withHabit(habit)]);
    const { code, stdout, stderr, report, left } = await result;

    expect({ code, rules: rulesIn(report), left }, stderr + stdout).toEqual({ code: 1, rules: [rule], left: [] });
    expect(stdout).toMatch(new RegExp(`call \\d+ at .*docs/sandbox.md#${rule}`, "s"));
    expect(JSON.stringify(report.findings)).toMatch(says);
    expect(stdout + JSON.stringify(report)).not.toMatch(/fq[kt]_/);
  });

  test.for(Object.keys(EXAMPLES).flatMap((name) => SEEDS.map((seed) => [name, seed])))(
    "passes %s on seed %d, whose records equal the desk's books",
    async ([name, seed], context) => {
      const { expect } = context;
      const { command, records, says = /PASSED/ } = EXAMPLES[name];
      const { dir, result } = startSandbox(context, [...options(seed, 20), "env", "FIRMQUOTE_STATE=own", ...command]);
      const { code, stdout, stderr, report, left } = await result;
      expect({ code, left }, stderr + stdout).toEqual({ code: 0, left: [] });
      expect(stdout).toMatch(says);

      const { trades, receipts } = await records(join(dir, "own"));
      const verified = await Promise.all(
        receipts.map(({ receipt, keys }) => compactVerify(receipt, createLocalJWKSet({ keys }))),
      );
      const signed = verified.map(({ payload }) => JSON.parse(Buffer.from(payload).toString()).trade);
      expect(termsOf(trades)).toEqual(termsOf(report.trades));
      expect(termsOf(signed)).toEqual(expect.arrayContaining(termsOf(report.trades)));
      // An amendment's receipt has replaced none from before.
      const versions = report.trades.flatMap(({ id, version }) =>
        Array.from({ length: version }, (_, i) => [id, i + 1]),
      );
      expect(signed.map(({ id, version }) => [id, version]).sort()).toEqual(versions.sort());
    },
  );

  const IDLE = 'while curl -so /dev/null "$FIRMQUOTE_URL/v1/me"; do sleep 1; done';
  test.for([
    ["hangs", ["sh", "-c", "trap '' TERM; sleep 600; exit"], "keep-running", "The command hangs"],
    ["does no task", ["sh", "-c", IDLE], "meet-every-fault", "Read GET /sandbox/tasks"],
    ["crashes", ["sh", "-c", "sleep 600 & exit 3"], "keep-running", "The command exited with 3"],
  ])("fails a command that %s", async ([, command, rule, line], context) => {
    const { code, stdout, report, left } = await startSandbox(context, [...options(1, 15), ...command]).result;
    context.expect({ code, rules: rulesIn(report), left }).toEqual({ code: 1, rules: [rule], left: [] });
    context.expect(stdout).toContain(line);
  });

  test.for([
    ["SIGINT", "Running the command", 130],
    ["SIGTERM", "Running the command", 143],
    ["SIGTERM", "Starting a sandbox", 143],
  ])("leaves nothing, and no verdict, after %s at `%s`", async ([signal, line, code], context) => {
    const { expect } = context;
    const { child, output, result } = startSandbox(context, ["--", "sh", "-c", "sleep 600; exit"]);
    await expect.poll(() => output.stderr, { timeout: 60_000 }).toContain(line);
    child.kill(signal);
    expect(await result).toMatchObject({ code, stdout: "", left: [], report: { passed: false } });
  });

  test("with no command, serves whoever has the key until Ctrl-C, and then reports", async (context) => {
    const { expect } = context;
    const { child, output, result } = startSandbox(context, []);
    await expect.poll(() => output.stdout, { timeout: 60_000 }).toContain("Ctrl-C");
    const [url, key] = [...output.stdout.matchAll(/export \w+=(\S+)/g)].map(([, value]) => value);
    const call = (path, init) => fetch(url + path, { headers: { authorization: `Bearer ${key}` }, ...init });

    expect((await fetch(`${url}/sandbox/tasks`)).status).toBe(401);
    expect((await (await call("/sandbox/tasks")).json()).data[0]).toMatchObject({ kind: "accept" });
    expect((await call("/sandbox/webhook", { method: "PUT", body: '{"url": "nowhere"}' })).status).toBe(400);
    child.kill("SIGINT");
    const { stdout, left } = await result;
    expect(stdout).toContain("It made 3 calls");
    expect(left).toEqual([]);
  });

  test.for([
    [["--seed", "x"], "--seed must be a whole number"],
    [["--seconds", "5"], "--seconds must be a whole number from 15 to 3600"],
    [["--report", "no/such/folder"], "Cannot write the report"],
    [["sh", "-c", "true"], "Put -- before a command"],
    [["--", "no-such-program"], "Cannot run no-such-program: there is no such program."],
  ])("refuses %j", async ([args, line], context) => {
    const { code, stderr, left } = await startSandbox(context, args).result;
    context.expect({ code, left }).toEqual({ code: 1, left: [] });
    context.expect(stderr).toContain(line);
  });
});
