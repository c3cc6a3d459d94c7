import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { install, PGREP, POSTGRES, REDIS } from "../dist/src/dev/install.js";
import { findChromium, findProgram } from "../dist/src/dev/programs.js";

const CHROMIUM = { name: "Chromium", apt: "chromium", brew: "chromium", find: findChromium };

/** Debian's other parts of LibreOffice bring `soffice` too, and cannot open a spreadsheet. */
const LIBREOFFICE = {
  name: "LibreOffice Calc",
  apt: "libreoffice-calc",
  brew: "libreoffice",
  find: () => findProgram(findProgram("apt-get") ? "localc" : "soffice"),
};

/** Debian's packages are for Debian's own Python, which need not be the first on the PATH. */
function pythonModule(name) {
  const find = () => (spawnSync("/usr/bin/python3", ["-c", `import ${name}`]).status === 0 ? name : undefined);
  return { name: `Python's ${name}`, apt: `python3-${name}`, find };
}

/** What the tests need beside the npm packages. */
export const ensure = {
  servers: () => install([POSTGRES, REDIS, PGREP]),
  chromium: () => install([CHROMIUM]),
  libreoffice: () => install([LIBREOFFICE]),
  curl: () => install([{ name: "curl", apt: "curl", brew: "curl", find: () => findProgram("curl") }]),
  jq: () => install([{ name: "jq", apt: "jq", brew: "jq", find: () => findProgram("jq") }]),
  // From Debian 13 on, promtool has a package of its own.
  promtool: () => unpackOrInstall("usr/bin/promtool", "prometheus", ["promtool", "prometheus"]),
  nginx: () => unpackOrInstall("usr/sbin/nginx", "nginx"),
  openssl: () => install([{ name: "openssl", apt: "openssl", brew: "openssl", find: () => findProgram("openssl") }]),
  // Homebrew has no such packages, so the tests that need them are skipped there.
  python: () => findProgram("apt-get") && install(["requests", "httpx"].map(pythonModule)),
  pgbouncer() {
    unpackOrInstall("usr/sbin/pgbouncer", "pgbouncer");
    installLibrariesOf("pgbouncer");
  },
};

/**
 * Installing Debian's package would start a server that listens on every address. Unpacking the one program into
 * node_modules/.bin, which npm puts on the PATH, starts nothing and needs no root.
 */
function unpackOrInstall(path, name, debianNames = [name]) {
  const find = () => findProgram(basename(path));
  if (find()) return;
  if (findProgram("apt-get") && unpack(path, debianNames)) return;
  install([{ name: basename(path), apt: name, brew: name, find }]);
}

function unpack(path, debianNames) {
  const program = basename(path);
  console.error(`Not installed: ${program}. Unpacking it from Debian's package into node_modules/.bin.`);
  const cwd = mkdtempSync(join(tmpdir(), `firmquote-${program}-`));
  const download = () => debianNames.some((name) => spawnSync("apt-get", ["download", name], { cwd }).status === 0);
  try {
    if (!download()) {
      // A new machine has no package lists yet, or stale ones.
      const [command, ...args] = [...(process.getuid() === 0 ? [] : ["sudo"]), "apt-get", "update"];
      spawnSync(command, args, { stdio: ["inherit", 2, 2] });
      if (!download()) return false;
    }
    execFileSync("dpkg-deb", ["--extract", readdirSync(cwd)[0], "files"], { cwd });
    copyFileSync(join(cwd, "files", path), join("node_modules/.bin", program));
    return true;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** An unpacked program may lack the libraries that its package depends on. Those start no server. */
function installLibrariesOf(program) {
  const find = () => (spawnSync(program, ["--version"]).status === 0 ? program : undefined);
  if (find()) return;
  const depends = execFileSync("apt-cache", ["depends", program], {
    encoding: "utf8",
    env: { ...process.env, LC_ALL: "C" },
  });
  const libraries = [...depends.matchAll(/Depends: (lib\S+)/g)].map(([, name]) => name);
  // To name one that is installed would upgrade it.
  const missing = libraries.filter((name) => spawnSync("dpkg", ["--status", name]).status !== 0);
  install(missing.map((name) => ({ name, apt: name, brew: name, find })));
}
