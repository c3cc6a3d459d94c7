import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Redis } from "ioredis";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { startRedis } from "../../../src/dev/redis.ts";
import type { Server } from "../../../src/dev/server.ts";
import { commandLines, scratchFolder } from "./support.ts";

async function askPostgres(url: string, statement: string): Promise<unknown> {
  const client = new pg.Client(url);
  try {
    await client.connect();
    return (await client.query(statement)).rows[0]?.value;
  } finally {
    await client.end();
  }
}

async function askRedis(url: string, command: string, ...args: string[]): Promise<unknown> {
  const redis = new Redis(url, { retryStrategy: null, protocol: 2, enableReadyCheck: false }).on("error", () => {});
  return redis.call(command, ...args).finally(() => redis.disconnect());
}

describe.each([
  {
    name: "Postgres",
    start: startPostgres,
    write: (url: string) => askPostgres(url, "create table kept as select 'written' as value"),
    read: (url: string) => askPostgres(url, "select value from kept"),
  },
  {
    name: "Redis",
    start: startRedis,
    write: (url: string) => askRedis(url, "set", "kept", "written"),
    read: (url: string) => askRedis(url, "get", "kept"),
  },
])("a private $name", ({ start, write, read }) => {
  let root: string;
  let dir: string;
  let server: Server;

  beforeAll(async () => {
    root = await scratchFolder();
    // Too long a path for a Unix socket, and awkward for a shell.
    dir = join(root, `it's a café ${"deep".repeat(30)}`);
    server = await start({ dir });
    await write(server.url);
  });

  afterAll(async () => {
    await server.destroy();
    await rm(root, { recursive: true });
  });

  test.each(["", "wrong"])("refuses the password %j", async (password) => {
    const { href } = Object.assign(new URL(server.url), { password });
    await expect(read(href)).rejects.toThrow(/password|NOAUTH/);
  });

  test("shows its password on no command line", async () => {
    const lines = await commandLines();
    expect(lines).toContain(new URL(server.url).protocol.replace(":", ""));
    expect(lines).not.toContain(new URL(server.url).password);
  });

  test.each(["kill", "stop"] as const)("keeps its data and its address through a %s, even when frozen", async (end) => {
    server.signal("SIGSTOP");
    await server[end]();
    await expect(read(server.url)).rejects.toThrow();
    await server.start();
    expect(await read(server.url)).toBe("written");
  });

  test("takes over from a server that was left running on its folder", async () => {
    const orphan = server;
    server = await start({ dir });
    expect(await read(server.url)).toBe("written");
    expect(() => process.kill(orphan.pid, 0)).toThrow("ESRCH");
  });

  test("names a setting that it cannot start with", async () => {
    await expect(start({ dir, settings: { no_such_setting: "1" } })).rejects.toThrow(/did not start.*no_such_setting/);
  });
});
