import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Sees to it that a child does not outlive us. */
export function supervise(child) {
  const kill = () => child.kill("SIGKILL");
  process.setMaxListeners(0).once("exit", kill);
  const exited = once(child, "exit").then(() => process.off("exit", kill));
  return { pid: child.pid, exited, kill: () => (kill() ? exited : undefined), stop: () => child.kill() && exited };
}

export async function until(what, holds, { everyMs = 50, seconds = 120 } = {}) {
  for (const deadline = Date.now() + seconds * 1000; !(await holds().catch(() => false)); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

export const residentMb = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;

/** The most that a process has had resident. Only Linux tells. */
export function peakMb(pid) {
  if (process.platform !== "linux") return undefined;
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

const sum = (numbers) => numbers.reduce((total, n) => total + Number(n), 0);

/** Of a process and its children, living and reaped. */
function cpuMicros(pid) {
  try {
    const ticks = sum(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 15));
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return ticks * 10_000 + sum(children.map(cpuMicros));
  } catch {
    return 0; // It has exited, or this is not Linux.
  }
}

/** Starts a meter on named lists of pids. Calling the result gives the CPU time that each has used since, in µs. */
export function meterCpu(pids) {
  const own = () => sum(Object.values(process.cpuUsage()));
  const sample = () => [
    ...Object.entries(pids).map(([name, list]) => [name, sum(list.map(cpuMicros))]),
    ["load", own()],
  ];
  const before = Object.fromEntries(sample());
  return () => Object.fromEntries(sample().map(([name, micros]) => [name, micros - before[name]]));
}
