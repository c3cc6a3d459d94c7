import { readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ApiClient } from "../../../src/dev/api-client.ts";
import { readCredentials } from "../../../src/dev/credentials.ts";
import { markOf } from "../../../src/dev/processes.ts";
import { SAMPLE_QUOTE } from "../../../src/dev/sample.ts";
import { commandLines, type Dev, firmquote, run, scratchFolder, startDev } from "./support.ts";

const oneLine = (pattern: RegExp) => ({
  code: 1,
  stdout: "",
  stderr: expect.stringMatching(new RegExp(`^.*${pattern.source}.*\n$`)),
});

describe("firmquote dev", () => {
  let cwd: string;
  let data: string;
  let dev: Dev;

  beforeAll(async () => {
    cwd = await scratchFolder();
    data = join(cwd, ".firmquote");
    dev = await startDev(cwd);
  });

  afterAll(async () => {
    await dev?.end("SIGTERM");
    await rm(cwd, { recursive: true });
  });

  const as = async (role: "desk" | "counterparty") => new ApiClient(dev.url, (await readCredentials(data))[role]);
  const printed = (pattern: RegExp) => pattern.exec(dev.welcome)?.[1] ?? "";

  test("prints the console's address first, with a key for it and something to quote", async () => {
    expect(printed(/(http\S+)/)).toBe(`${dev.url}/desk`);
    const desk = new ApiClient(dev.url, printed(/Sign in with (\S+)/));
    expect(await desk.json("GET", "/v1/counterparties")).toMatchObject({ data: { length: 3 } });
    expect(await desk.json("GET", "/v1/instruments")).toMatchObject({ data: { length: 3 } });
  });

  test("prints a curl that works as pasted", async () => {
    const { stdout } = await run("bash", ["-c", printed(/(curl .*?)\n\n/s)], cwd);
    expect(JSON.parse(stdout)).toMatchObject({ counterpartyId: "sample", status: "open" });
  });

  test("prints a login that opens Bull Board", async () => {
    const authorization = `Basic ${btoa(`ops:${printed(/password (\S+)/)}`)}`;
    expect((await fetch(printed(/Bull Board +(\S+)/), { headers: { authorization } })).status).toBe(200);
  });

  test("prints a link to an open quote", async () => {
    const link = new URL(printed(/(\S+\/accept\/\S+)/));
    const holder = new ApiClient(link.origin, link.hash.slice(1));
    expect(await holder.json("GET", link.pathname.replace("/accept/", "/v1/quotes/"))).toMatchObject({
      status: "open",
    });
  });

  test.each(["credentials.json", "lock", "postgres/password", "postgres/data", "redis"])(
    "closes %s to other users",
    async (name) => {
      const { mode } = await stat(join(data, name));
      expect(mode & 0o077).toBe(0);
    },
  );

  test("refuses a second dev on the same folder, and goes on serving the demo", async () => {
    expect(await firmquote(cwd, ["dev"])).toEqual(oneLine(/already runs on/));
    const { code, stdout } = await firmquote(cwd, ["demo"]);
    expect(stdout).toContain("50 of 50 answers were: 200");
    expect(stdout).toContain("for this quote: 1\n");
    expect(code).toBe(0);
  });

  test.each(["SIGTERM", "SIGKILL"] as const)("has the same keys, trades and answers after %s", async (signal) => {
    const { token } = await (await as("desk")).json<{ token: string }>("POST", "/v1/quotes", SAMPLE_QUOTE);
    const observe = async () => ({
      answer: await (await as("counterparty")).send("POST", "/v1/accepts", { token }),
      trades: await (await as("desk")).json("GET", "/v1/trades"),
      credentials: await readFile(join(data, "credentials.json"), "utf8"),
    });
    const before = await observe();
    expect(JSON.parse(before.answer.text).status).toBe("accepted");

    await dev.end(signal);
    dev = await startDev(cwd);
    expect(await observe()).toEqual(before);
  });

  test("lends its stores to other commands, running or not, and leaves no server behind", async () => {
    const created = await firmquote(cwd, ["keys", "create", "--role", "ops", "--json"]);
    const prune = () => firmquote(cwd, ["prune", "--before", "2020-01-31T09:30Z"]);
    expect((await prune()).stdout).toMatch(/^Pruned 0 quotes/);
    expect(await dev.end("SIGINT")).toBe(0);
    expect((await prune()).stdout).toMatch(/^Pruned 0 quotes/);
    expect((await firmquote(cwd, ["keys", "list"])).stdout).toContain(JSON.parse(created.stdout).id);

    const lines = await commandLines();
    for (const server of ["postgres/data", "redis"]) expect(lines).not.toContain(markOf(join(data, server)));
    expect(await firmquote(cwd, ["demo"])).toEqual(oneLine(/Nothing is running/));
  });

  test("names a server program that it can neither find nor install", async () => {
    const bare = { PATH: cwd, FIRMQUOTE_DATA: "other" };
    expect(await firmquote(cwd, ["dev"], bare)).toEqual(oneLine(/Not installed: .*Redis/));
  });
});
