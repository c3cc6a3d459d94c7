import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres } from "../src/dev/postgres.ts";
import { startRedis } from "../src/dev/redis.ts";
import { startBaseline } from "./baseline.ts";
import { startFirmquote } from "./firmquote.ts";
import { releasedCli } from "./released.ts";
import { startRestate } from "./restate.ts";

export const CONTENDERS = {
  firmquote: startFirmquote,
  released: (stores) => startFirmquote(stores, { cli: releasedCli() }),
  textbook: (stores) => startBaseline(["edge", "worker"], stores),
  direct: (stores) => startBaseline(["direct"], stores),
  restate: startRestate,
};

/** Runs `work` on a contender with new, fully durable servers. `commitMs` slows each flush, as a network disk would. */
export async function withContender(name, { commitMs = 0, ...options }, work) {
  const dir = () => mkdtempSync(join(tmpdir(), "firmquote-bench-"));
  const slow = commitMs ? { commit_delay: String(commitMs * 1000), commit_siblings: "0" } : {};
  const [postgres, redis] = await Promise.all([
    startPostgres({ dir: dir(), settings: { shared_buffers: "256MB", ...slow } }),
    startRedis({ dir: dir() }),
  ]);
  let contender;
  try {
    contender = await CONTENDERS[name]({ postgres, redis }, options);
    Object.assign(contender.pids, { postgres: [postgres.pid], redis: [redis.pid] });
    return await work(contender);
  } finally {
    await contender?.stop();
    await Promise.all([postgres.destroy(), redis.destroy()]);
  }
}

/** The same for several at once, each given as `[name, options]`. */
export function withContenders([first, ...rest], work, started = []) {
  if (!first) return work(started);
  return withContender(first[0], first[1] ?? {}, (contender) => withContenders(rest, work, [...started, contender]));
}
