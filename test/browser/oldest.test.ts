// test/integration/browsers holds every bundle to the oldest browsers. This runs the library without what they lack.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterAll, expect, test } from "vitest";
import { deployForFile } from "../support/helpers.ts";
import { launchChromium } from "./chromium.ts";

const [app, browser] = await Promise.all([deployForFile({ workers: 0 }), launchChromium()]);
afterAll(() => browser.close());
const partner = await app.counterparty();
const quote = await app.quote(partner);

const resolveDir = fileURLToPath(new URL("../../src/client", import.meta.url));
const stdin = { contents: 'export { Firmquote } from "./index.ts";', resolveDir };
const { outputFiles } = await build({ stdin, bundle: true, globalName: "library", write: false });

const page = await browser.newPage();
await page.goto(`${app.url}/healthz`);
await page.evaluate(`
  delete AbortSignal.timeout;
  delete AbortSignal.prototype.reason;
  delete Object.getPrototypeOf(Uint8Array.prototype).at;
  delete ReadableStream.prototype[Symbol.asyncIterator];
  ${outputFiles[0].text}
  window.client = new library.Firmquote({ url: location.origin, key: "${partner.secret}" });
  undefined`);

test("exportCsv gives a whole export", async () => {
  const text = await page.evaluate(`(async () => {
    const pieces = [];
    for await (const piece of client.exportCsv("events")) pieces.push(piece);
    return new Blob(pieces).text();
  })()`);
  expect(text).toContain(`quote.issued,${quote.id}`);
});

test("exportCsv throws once it is aborted, although a signal has no reason there", async () => {
  const ending = await page.evaluate(`(async () => {
    // A network may end a piece at the end of a line, where a whole export ends too.
    const body = new ReadableStream({ start: (out) => out.enqueue(new TextEncoder().encode("id\\r\\n")) });
    window.fetch = async () => new Response(body, { headers: { "content-type": "text/csv", "firmquote-api": "1" } });
    const leaving = new AbortController();
    for await (const piece of client.exportCsv("events", {}, { signal: leaving.signal })) leaving.abort();
  })().then(() => "whole", (error) => error.code ?? error.message)`);
  expect(ending).toBe("incomplete_export");
});
