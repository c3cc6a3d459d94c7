import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmod, mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Redis } from "ioredis";
import { SetupError } from "../platform/errors.ts";
import { freePort } from "./ports.ts";
import { markOf } from "./processes.ts";
import { type Server, type ServerOptions, startServer } from "./server.ts";

const DURABLE = {
  appendonly: "yes",
  appendfsync: "always",
  save: "",
  "maxmemory-policy": "noeviction",
  maxmemory: "1gb",
};

export async function startRedis({ dir, settings, detached }: ServerOptions): Promise<Server> {
  const version = /v=(\d+)/.exec(execFileSync("redis-server", ["--version"], { encoding: "utf8" }))?.[1];
  if (Number(version) < 7) throw new SetupError(`redis-server ${version} is too old. Install 7.0 or later.`);
  await mkdir(dir, { recursive: true });
  await chmod(dir, 0o700);
  const home = await realpath(dir);
  const mark = markOf(home);
  const port = String(await freePort());

  // Any local user can read a command line, so the password goes in a file.
  const password = randomBytes(24).toString("hex");
  const passwordFile = join(home, "password.conf");
  await writeFile(passwordFile, `requirepass ${password}\n`, { mode: 0o600 });

  const url = `redis://:${password}@127.0.0.1:${port}`;
  const all = { ...DURABLE, ...settings, bind: "127.0.0.1", port, dir: home, "proc-title-template": `{title} ${mark}` };
  return startServer({
    url,
    program: "redis-server",
    args: [passwordFile, ...Object.entries(all).flatMap(([name, value]) => [`--${name}`, value])],
    mark,
    detached,
    logFile: join(home, "server.log"),
    folders: [home],
    ping: () => ping(url),
  });
}

async function ping(url: string): Promise<void> {
  const redis = new Redis(url, {
    lazyConnect: true,
    enableReadyCheck: false,
    retryStrategy: null,
    commandTimeout: 2000,
  });
  redis.on("error", () => {}); // The calls below reject with it.
  try {
    await redis.connect();
    await redis.ping();
  } finally {
    if (redis.status !== "end") redis.disconnect();
  }
}
