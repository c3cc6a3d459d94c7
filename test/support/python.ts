import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findProgram } from "../../src/dev/programs.ts";

/** scripts/programs.mjs installs Python's modules only from Debian's packages. */
export const HAS_PYTHON = findProgram("apt-get") !== undefined;

/** Runs a script that reads JSON as `input`, and gives the JSON that it prints. No proxy of the environment is used. */
export async function runPython(script, input) {
  const whole = `import json, sys\ninput = json.load(sys.stdin)\n${script}`;
  const running = promisify(execFile)("/usr/bin/python3", ["-X", "utf8", "-c", whole], {
    env: {},
    timeout: 30_000,
    maxBuffer: 2 ** 26,
  });
  running.child.stdin.end(JSON.stringify(input));
  return JSON.parse((await running).stdout);
}
