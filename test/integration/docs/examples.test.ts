import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build, transform } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { AS_SHIPPED, deploy } from "../../support/shared.ts";
import { projectWithPackage, ROOT, run, typecheck } from "./project.ts";

const read = (file) => readFileSync(join(ROOT, file), "utf8");

const blocksOf = (markdown, languages) =>
  [...markdown.matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .map(({ 1: language, 2: code, index }) => ({ language, code, line: markdown.slice(0, index).split("\n").length }))
    .filter(({ language }) => languages.includes(language));

/** A page's first program holds the lines that all its others start with. */
function withOpening(blocks) {
  const opening = blocks.find(({ language }) => language !== "sh");
  return blocks
    .filter((block) => block !== opening)
    .map((block) => (block.language === "sh" ? block : { ...block, code: opening.code + block.code }));
}

const EXAMPLES = Object.entries({
  "docs/desk.md": ["js", "ts", "sh"],
  "docs/partners.md": ["js", "ts", "sh"],
  "docs/api.md": ["js", "ts", "sh"],
  "docs/client.md": ["js", "ts", "sh"],
}).flatMap(([file, languages]) => withOpening(blocksOf(read(file), languages)).map((block) => ({ file, ...block })));

let deployment, project, sample;

beforeAll(async () => {
  [deployment, project] = await Promise.all([deploy(), projectWithPackage()]);
  sample = await deployment.counterparty({ id: "sample" });
  await deployment.trade(sample);
});
afterAll(async () => {
  await deployment.close();
  rmSync(project, { recursive: true });
});

const inProject = (env) => ({ cwd: project, env: { PATH: process.env.PATH, ...env } });
const write = (name, text) => writeFileSync(join(project, name), text);

describe("examples", () => {
  test.each(EXAMPLES)("$file:$line runs", async ({ language, code }) => {
    const quote = await deployment.quote(sample);
    const options = inProject({
      FIRMQUOTE_URL: deployment.url,
      FIRMQUOTE_KEY: sample.secret,
      FIRMQUOTE_DESK_KEY: deployment.desk.secret,
      FIRMQUOTE_MANAGE_KEY: code.includes("MANAGE_KEY") ? (await deployment.newKey("sample", ["manage"])).secret : "",
      TOKEN: quote.token,
    });
    const output = await (language === "sh"
      ? run("bash", ["-euc", code], options)
      : run(process.execPath, ["--input-type=module", "-e", (await transform(code, { loader: "ts" })).code], options));

    // A comment after a console.log is what it prints.
    for (const [, printed] of code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)) expect(output).toContain(printed);
    expect(output).not.toContain("undefined");
    if (/\bTOKEN\b|acceptBatch/.test(code)) {
      await expect.poll(() => deployment.count("trades where quote_id = $1", quote.id)).toBe(1);
    }
  });

  test("the README's walk with curl books one trade", async () => {
    const section = read("README.md")
      .split(/^#{2,} /m)
      .find((text) => text.startsWith("From a quote to a trade"));
    const script = blocksOf(section, ["sh"]).map(({ code }) => code);
    const { desk, ops, env } = deployment;
    const credentials = {
      secret: env.FIRMQUOTE_SECRET,
      desk: desk.secret,
      ops: ops.secret,
      counterparty: sample.secret,
    };
    mkdirSync(join(project, ".firmquote"));
    write(".firmquote/credentials.json", JSON.stringify(credentials));
    const before = await deployment.count("trades");

    const output = await run(
      "bash",
      ["-e", "-o", "pipefail", "-c", script.join("\n")],
      inProject({ URL: deployment.url }),
    );

    expect(output).not.toContain("urn:firmquote:problem");
    await expect.poll(() => deployment.count("trades")).toBe(before + 1);
  });
});

test("every link in the docs leads to a file, and to a heading in it", () => {
  const anchorsOf = (file) =>
    [...read(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const pages = [".", "docs"].flatMap((folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? join(folder, name) : [])),
  );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

describe("the packed package", () => {
  test("serves the desk console, under a strict content policy", async () => {
    const cli = join(project, "node_modules/firmquote/dist/src/cli.js");
    const { url } = await deployment.startEdge({}, { ...AS_SHIPPED, programs: { cli } });
    const page = await fetch(url);
    expect(page.url).toBe(`${url}/desk`);
    expect(page.headers.get("content-security-policy")).toContain("default-src 'none'; script-src 'self';");
    const assets = (await page.text()).match(/desk\/\w+\.\w+/g);
    const statuses = await Promise.all(assets.map(async (asset) => (await fetch(new URL(asset, page.url))).status));
    expect(statuses).toEqual([200, 200]);
  });

  test("has types that stand alone, with none of Node's or the server's", async () => {
    write(
      "use.ts",
      `import { Firmquote, localStorageStore, RefusedError, type Trade } from "firmquote/client";
       import { fileStore } from "firmquote/client/file-store";
       const client = new Firmquote({ url: "", key: "", store: localStorageStore() ?? fileStore("") });
       const outcome = await client.accept("");
       // @ts-expect-error: a rejection has no trade.
       outcome.trade;
       for await (const event of client.listEvents()) if (event.type === "accept.rejected") event.data.reason;
       client.listTrades({ from: new Date() });
       await client.matchOrder("", { price: 1.5 });
       // @ts-expect-error: a misspelt field.
       await client.matchOrder("", { prize: 1.5 });
       new RefusedError({ code: "wrong_state", detail: "" }).problem.order?.trade?.price;
       export const trade: Trade | null = outcome.status === "accepted" ? outcome.trade : null;`,
    );
    const files = await typecheck(project, "--strict", "--module", "nodenext", "--types", "", "--listFiles", "use.ts");
    const reached = files.split("\n").filter((file) => /\.d\.[cm]?ts$/.test(file) && !/\/lib\.[\w.]+$/.test(file));
    expect(reached.length).toBeGreaterThan(1);
    expect(reached.filter((file) => !file.includes("node_modules/firmquote/dist/src/client/"))).toEqual([]);
  });

  test("bundles for a browser, with no server code in it", async () => {
    const stdin = { contents: 'export * from "firmquote/client"', resolveDir: project };
    const { metafile } = await build({ stdin, bundle: true, platform: "browser", write: false, metafile: true });
    const own = Object.keys(metafile.inputs).filter((file) => file.includes("node_modules/firmquote/"));
    expect(own.length).toBeGreaterThan(1);
    expect(own.filter((file) => !file.includes("/dist/src/client/"))).toEqual([]);
  });
});
