import { spawnSync } from "node:child_process";
import { SetupError } from "../platform/errors.ts";
import { findPostgres, findProgram } from "./programs.ts";

/** A program, and the packages that bring it. */
export interface Need {
  name: string;
  apt: string;
  brew: string;
  find(): string | undefined;
}

export const POSTGRES: Need = { name: "Postgres", apt: "postgresql", brew: "postgresql@17", find: findPostgres };
export const REDIS: Need = {
  name: "Redis",
  apt: "redis-server",
  brew: "redis",
  find: () => findProgram("redis-server"),
};
export const PGREP: Need = { name: "pgrep", apt: "procps", brew: "procps", find: () => findProgram("pgrep") };

/** Installs what is missing from Debian or Homebrew. Where it cannot, it throws the line for a person to run. */
export function install(needs: Need[]): void {
  const missing = needs.filter((need) => !need.find());
  if (missing.length === 0) return;
  const names = missing.map((need) => need.name).join(", ");

  const commands = installCommands(missing);
  if (!commands)
    throw new SetupError(`Not installed: ${names}. There is no apt-get or brew here, so install it by hand.`);
  const line = commands.map((command) => command.join(" ")).join(" && ");
  console.error(`Not installed: ${names}. Trying: ${line}`);
  for (const command of commands) run(command);

  if (missing.some((need) => !need.find()))
    throw new SetupError(`Could not install ${names}. Run this, then try again: ${line}`);
}

function installCommands(needs: Need[]): string[][] | undefined {
  if (findProgram("apt-get")) {
    const apt = process.getuid?.() === 0 ? ["apt-get"] : ["sudo", "apt-get"];
    return [
      [...apt, "update"],
      [...apt, "install", "-y", "--no-install-recommends", ...needs.map((need) => need.apt)],
    ];
  }
  return findProgram("brew") ? [["brew", "install", ...needs.map((need) => need.brew)]] : undefined;
}

/** The status is ignored: one stale source fails an update that was good enough, and we look for the programs after. */
function run([program = "", ...args]: string[]): void {
  spawnSync(program, args, { stdio: ["inherit", 2, 2], env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } });
}
