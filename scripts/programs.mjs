import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { install, PGREP, POSTGRES, REDIS } from "../dist/src/dev/install.js";
import { findChromium, findProgram } from "../dist/src/dev/programs.js";

const CHROMIUM = { name: "Chromium", apt: "chromium", brew: "chromium", find: findChromium };

/** What the tests need beside the npm packages. */
export const ensure = {
  servers: () => install([POSTGRES, REDIS, PGREP]),
  chromium: () => install([CHROMIUM]),
  curl: () => install([{ name: "curl", apt: "curl", brew: "curl", find: () => findProgram("curl") }]),
  promtool() {
    const find = () => findProgram("promtool");
    if (find()) return;
    if (findProgram("apt-get") && unpackPromtool()) return;
    install([{ name: "promtool", apt: "prometheus", brew: "prometheus", find }]);
  },
};

/**
 * Installing Debian's prometheus would start a server that listens on every address. Unpacking the one program into
 * node_modules/.bin, which npm puts on the PATH, starts nothing and needs no root.
 */
function unpackPromtool() {
  console.error("Not installed: promtool. Unpacking it from Debian's package into node_modules/.bin.");
  const cwd = mkdtempSync(join(tmpdir(), "firmquote-promtool-"));
  const download = (name) => spawnSync("apt-get", ["download", name], { cwd }).status === 0;
  // From Debian 13 on, promtool has a package of its own.
  const downloadEither = () => download("promtool") || download("prometheus");
  try {
    if (!downloadEither()) {
      // A new machine has no package lists yet, or stale ones.
      const [program, ...args] = [...(process.getuid() === 0 ? [] : ["sudo"]), "apt-get", "update"];
      spawnSync(program, args, { stdio: ["inherit", 2, 2] });
      if (!downloadEither()) return false;
    }
    execFileSync("dpkg-deb", ["--extract", readdirSync(cwd)[0], "files"], { cwd });
    copyFileSync(join(cwd, "files/usr/bin/promtool"), "node_modules/.bin/promtool");
    return true;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
