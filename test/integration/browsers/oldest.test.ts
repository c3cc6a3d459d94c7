import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync, transformSync } from "esbuild";
import { expect, test } from "vitest";
import { featuresLackedBy } from "./features.ts";

const pathOf = (name) => fileURLToPath(new URL(`../../../${name}`, import.meta.url));
const read = (name) => readFileSync(pathOf(name), "utf8");

const [, chrome, firefox, safari] = /oldest browsers are Chrome (\d+), Firefox (\d+) and Safari ([\d.]+)/.exec(
  read("docs/client.md"),
);
const target = [`chrome${chrome}`, `firefox${firefox}`, `safari${safari}`];
const { inScript, inStyles } = featuresLackedBy({ chrome, firefox, safari });

/** What may be used all the same. Nothing belongs here that a person needs in order to see or do something. */
const HARMLESS = [
  // uuid and Preact call these only where they exist.
  ...["crypto.randomUUID", ".randomUUID()", ".moveBefore()"],
  // So do the CSV libraries.
  "Error.captureStackTrace",
  // Only a browser that has them demands them.
  ...["trustedTypes", ".createPolicy()", ".createScriptURL()"],
  // A browser without these draws its own focus ring, controls and font.
  ...[":focus-visible", "accent-color", "color-scheme", "font-family: ui-monospace"],
  ...["color-scheme: light", "color-scheme: dark"],
  // Without it, a very long word is not broken.
  "overflow-wrap: anywhere",
  // Without these, a table keeps every column, and scrolls.
  ...["@container", "container-type", "container-type: inline-size"],
];

const without = (features) => features.filter((name) => !HARMLESS.includes(name));

const bundles = ["accept", "desk", "ops"].flatMap((page) => {
  const folder = `${page}/bundle`;
  return readdirSync(pathOf(`dist/src/web/${folder}`))
    .filter((name) => /\.(js|css)$/.test(name))
    .map((name) => `${folder}/${name}`);
});

/** csv-parse has one Object.hasOwn, under an option that the console does not set. Any other still counts. */
const reachable = (name, code) =>
  name === "desk/bundle/main.js" ? code.replace("Object.hasOwn(", "unreached(") : code;

test.for(bundles)("%s needs nothing that the oldest browsers lack", (name) => {
  const [code, loader] = [reachable(name, read(`dist/src/web/${name}`)), name.split(".").at(-1)];
  expect.soft(without(loader === "css" ? inStyles(code) : inScript(code))).toEqual([]);
  const printedFor = (target) => transformSync(code, { loader, target }).code;
  expect(printedFor(target) === printedFor("esnext"), "its syntax is lowered for them").toBe(true);
});

test("the client library needs no polyfill in the oldest browsers", async () => {
  const names = Object.keys(await import("../../../src/client/index.ts")).filter((name) => name !== "verifyWebhook");
  const stdin = { contents: `export { ${names} } from "./index.js";`, resolveDir: pathOf("dist/src/client") };
  const { outputFiles } = buildSync({ stdin, bundle: true, minify: true, format: "esm", target, write: false });
  expect(without(inScript(outputFiles[0].text))).toEqual([]);
});

test("each kind of newer feature is found, and no older one", () => {
  const script = `structuredClone(a.at(-1), AbortSignal.timeout(1), navigator.share, /(?<=a)b/, h("dialog", {}));
    new Intl.NumberFormat("en", { roundingMode: "ceil" }).format(Object.fromEntries(a.flat()), fetch);`;
  const styles = `@layer a { a:has(b):hover { display: grid; aspect-ratio: 1; overflow: clip; height: calc(1dvh + 1em);
    color: color-mix(in srgb, red, blue) } }`;
  expect(inScript(script).join()).toBe(
    ".at(),<dialog>,AbortSignal.timeout,Intl's roundingMode,lookbehind,navigator.share,structuredClone",
  );
  expect(inStyles(styles).join()).toBe(":has,@layer,aspect-ratio,color-mix(),overflow: clip,the unit dvh");
});
