import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

/** Each imports only from itself and from those after it. */
const LAYERS = [
  "src/cli.ts",
  "src/app/",
  "workers/",
  "src/dev/",
  "src/web/",
  "src/api/",
  "src/ops/",
  "src/commands/",
  "src/delivery/",
  "src/arrival/",
  "src/books/",
  "src/access/",
  "src/platform/",
];
const CLIENT = "src/client/";
const SHARED = "src/web/shared/browser/";

const sources = ["src", "workers"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => ({ file, text: readFileSync(file, "utf8") }));

// Imports of types count too, which is why no bundler is asked.
const IMPORT = /(?:^(?:import|export|\})[^"`;\n]* from |^import |\b(?:import|require)\()"([^"]+)"/gm;
const imports = sources.flatMap(({ file, text }) =>
  [...text.matchAll(IMPORT)].map(([, name]) => {
    const isOurs = name.startsWith(".");
    return { from: file, to: isOurs ? join(dirname(file), name) : name, isOurs };
  }),
);
const ours = imports.filter(({ isOurs }) => isOurs);
const libraries = imports.filter(({ to, isOurs }) => !isOurs && !to.startsWith("node:"));

const layerOf = (file) => LAYERS.findIndex((layer) => file.startsWith(layer));
const browserFolderOf = (file) => /^.*\/browser\//.exec(file)?.[0];
const which = (list, isWrong) => list.filter(isWrong).map(({ from, to }) => `${from} imports ${to}`);
const filesWith = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file);

test("static, dynamic and type imports are all seen", () => {
  expect(which(imports, ({ from }) => from === "src/cli.ts")).toEqual(
    expect.arrayContaining(
      ["commander", "src/app/edge.ts", "src/platform/postgres/pool.ts"].map((to) => `src/cli.ts imports ${to}`),
    ),
  );
});

test("every file is in a layer, or in the client", () => {
  expect(sources.map(({ file }) => file).filter((file) => layerOf(file) < 0 && !file.startsWith(CLIENT))).toEqual([]);
});

test("a layer imports only from itself and those below it", () => {
  const onServer = ours.filter(({ from, to }) => !from.startsWith(CLIENT) && !to.startsWith(CLIENT));
  expect(which(onServer, ({ from, to }) => layerOf(to) < layerOf(from))).toEqual([]);
});

test("the client imports no server code", () => {
  expect(which(ours, ({ from, to }) => from.startsWith(CLIENT) && !to.startsWith(CLIENT))).toEqual([]);
});

test("browser code imports, of our code, only the client, currencies, decimals, formulas, its own folder and the shared one", () => {
  const inBrowser = ours.filter(({ from }) => browserFolderOf(from));
  const allowed = [CLIENT, SHARED, ...["currency", "decimal", "formulas"].map((name) => `src/platform/${name}.ts`)];
  const isAllowed = ({ from, to }) => [...allowed, browserFolderOf(from)].some((path) => to.startsWith(path));
  expect(which(inBrowser, (link) => !isAllowed(link))).toEqual([]);
});

test("only src/api, src/web and src/app know HTTP: no command or worker does", () => {
  const isHttp = ({ to }) => /^(src\/(api|web)\/|hono($|\/)|@hono\/node-server)/.test(to);
  expect(which(imports, (link) => isHttp(link) && !/^src\/(api|web|app)\//.test(link.from))).toEqual([]);
});

test("nothing imports a library's private path", () => {
  function isPrivate({ to }) {
    const [, name, path] = /^((?:@[^/]+\/)?[^/]+)(.*)/.exec(to);
    // Node holds a package to its `exports`, but some packages export their whole build.
    const { exports } = JSON.parse(readFileSync(join("node_modules", name, "package.json"), "utf8"));
    return path !== "" && (!exports || /\/(built?|dist|internal|lib|src)(\/|$)/.test(path));
  }
  expect(which(libraries, isPrivate)).toEqual([]);
});

test("nothing touches BullMQ's keys or connection, but to keep its event stream bounded", () => {
  const byProperty = /\.toKey\(|\.getBackend\(|\b\w*(queue|worker)\.(backend|client|connection|keys|scripts)\b/i;
  expect(filesWith(byProperty)).toEqual(["src/platform/redis.ts"]);
  expect(readFileSync("src/platform/redis.ts", "utf8").match(new RegExp(byProperty, "gi"))).toEqual([".toKey("]);
  expect(filesWith(/\}:(accepts|webhooks|\$\{\w+_QUEUE\}):/)).toEqual([]);
});

test("nothing sets a V8 flag", () => {
  expect(filesWith(/setFlagsFromString|execArgv|NODE_OPTIONS|^#!.* --/m)).toEqual([]);
});
