import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inject } from "vitest";

/** Every process but the zombies. */
function processes() {
  const lines = spawnSync("ps", ["-eo", "pid=,ppid=,pgid=,stat=,args="], { encoding: "utf8" })
    .stdout.trim()
    .split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, parent, group, state, ...args]) => ({
      pid,
      parent: Number(parent),
      group,
      state,
      line: args.join(" "),
    }))
    .filter(({ state }) => !state.startsWith("Z"));
}

/**
 * Starts `firmquote sandbox` in a folder of its own, which goes when the test ends. `result` has what it printed, its
 * JSON report, and the processes and temporary files that it left behind.
 */
export function startSandbox({ onTestFinished }, args, { cli = inject("programs").cli, cwd = "", env = {} } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "firmquote-test-"));
  const [temporary, file] = [join(dir, "tmp"), join(dir, "report.json")];
  mkdirSync(temporary);
  for (const folder of [dir, temporary]) chmodSync(folder, 0o755);
  const child = spawn(process.execPath, [cli, "sandbox", "--report", file, ...args], {
    cwd: cwd || dir,
    env: { PATH: process.env.PATH, TMPDIR: temporary, ...env },
  });

  const output = { stdout: "", stderr: "" };
  // Each server and each life of the command leads a process group.
  const groups = new Set();
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      if (!/Running the command|export/.test(text)) return;
      for (const { pid, parent, group } of processes()) if (parent === child.pid && group === pid) groups.add(group);
    });
  }
  const result = once(child, "close").then(([code]) => ({
    code,
    ...output,
    report: existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined,
    left: [...readdirSync(temporary), ...processes().flatMap(({ group, line }) => (groups.has(group) ? line : []))],
  }));
  onTestFinished(async () => {
    child.kill();
    await result;
    rmSync(dir, { recursive: true });
  });
  return { child, dir, output, result };
}

export const rulesIn = ({ findings }) => [...new Set(findings.map(({ rule }) => rule))];
