import { fork } from "node:child_process";
import { once } from "node:events";
import { freePort } from "../src/dev/ports.ts";
import { openDesk } from "./baselines/desk.mjs";
import { supervise } from "./processes.ts";

/** Starts a process of baselines/serve.mjs for each role, on tables of their own. */
export async function startBaseline(roles, { postgres, redis }) {
  const { issue, countTrades, close } = await openDesk(postgres.url);
  const port = await freePort();
  const settings = JSON.stringify({ databaseUrl: postgres.url, redisUrl: redis.url, port });
  const children = await Promise.all(
    roles.map(async (role) => {
      const child = fork(new URL("baselines/serve.mjs", import.meta.url), [role, settings], { execArgv: [] });
      const running = supervise(child);
      await Promise.race([
        once(child, "message"),
        running.exited.then(() => Promise.reject(new Error(`${role} exited`))),
      ]);
      return running;
    }),
  );
  return {
    origins: [`http://127.0.0.1:${port}`],
    pids: Object.fromEntries(roles.map((role, i) => [role, [children[i].pid]])),
    issue,
    countTrades,
    stop: () => Promise.all([...children.map((child) => child.kill()), close()]),
  };
}
