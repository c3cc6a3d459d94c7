// Clients that read a stream more simply than the standard says.
import { fetchEventSource } from "@microsoft/fetch-event-source";
import { expect, onTestFinished, test, vi } from "vitest";
import { deployForFile, idsOf } from "../../support/helpers.ts";
import { HAS_PYTHON, runPython } from "../../support/python.ts";
import { follow } from "./reader.ts";

/** With each character at which Python, Java or JavaScript may end a line. */
const TEXT = "Müller 注文 🙂 a\u2028b\u2029c\u0085d\ve\ff\u001cg\u001dh\u001ei\r\nid: j\n\ndata: k";

const app = await deployForFile({ workers: 0 });
const owner = await app.counterparty();
await app.quotes(owner, 2, { description: TEXT });
const events = await follow(owner).until(4);
const url = `${app.url}/v1/events`;
const headers = { authorization: `Bearer ${owner.secret}`, accept: "text/event-stream" };

/** The start of a stream, as far as the end of a block that holds `last`. */
async function bytesOf(query, last) {
  let bytes = Buffer.alloc(0);
  for await (const piece of (await fetch(`${url}?${query}`, { headers })).body) {
    bytes = Buffer.concat([bytes, piece]);
    if (bytes.includes(last) && bytes.toString().endsWith("\n\n")) break;
  }
  return bytes;
}

test.for([
  ["the start", "", events.at(-1).id],
  ["now", "after=now", "cursor"],
  ["the start, skipping every event", "types=trade.booked", "cursor"],
])("each block of a stream from %s has one line of data, and ends with an id", async ([, query, last]) => {
  const blocks = (await bytesOf(query, last)).toString("latin1").split("\n\n").slice(0, -1);
  expect(blocks[0]).toMatch(/^retry: \d+$/m);
  for (const block of blocks) expect(block).toMatch(/^(retry: \d+\n)?(event: cursor\n)?data: [ -\x7f]+\nid: \w+$/);
});

/** Gives the first answer only as far as `length` bytes, and then fails it as a lost connection does. */
function fetchCutAt(length) {
  let left = length;
  let isFirst = true;
  return async (...request) => {
    const response = await fetch(...request);
    if (!isFirst) return response;
    isFirst = false;
    const reader = response.body.getReader();
    async function pull(out) {
      if (left === 0) return reader.cancel().then(() => out.error(new TypeError("terminated")));
      const piece = (await reader.read()).value.subarray(0, left);
      left -= piece.length;
      out.enqueue(piece);
    }
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
  };
}

test("@microsoft/fetch-event-source gets each event once, whichever line the stream is cut before or in", async () => {
  vi.stubGlobal("window", globalThis).stubGlobal("document", new EventTarget());
  onTestFinished(() => vi.unstubAllGlobals());
  const lines = [...(await bytesOf("", events.at(-1).id)).toString("latin1").matchAll(/[^\n]+/g)];
  // The cuts stop short of the last event, so that a client which has lost one still comes to the end.
  const cuts = lines.slice(0, -2).flatMap(({ 0: line, index }) => [index, index + 9, index + line.length]);

  for (const cut of cuts) {
    const [seen, done] = [[], new AbortController()];
    function onmessage({ event, data }) {
      if (!event && data) seen.push(JSON.parse(data));
      if (seen.at(-1)?.id === events.at(-1).id) done.abort();
    }
    await fetchEventSource(url, { headers, onmessage, onerror: () => 0, fetch: fetchCutAt(cut), signal: done.signal });
    expect(idsOf(seen), `cut after ${cut} bytes`).toEqual(idsOf(events));
  }
});

const FIRST_EVENTS = `
import itertools
def first_events(lines):
    data = (line[len("data: "):] for line in lines if line.startswith("data: {"))
    print(json.dumps([json.loads(text) for text in itertools.islice(data, input["count"])]))
`;

test.runIf(HAS_PYTHON).for([
  [
    "requests",
    `import requests
response = requests.get(input["url"], headers=input["headers"], stream=True)
first_events(response.iter_lines(decode_unicode=True))`,
  ],
  [
    "requests, told that it is UTF-8,",
    `import requests
response = requests.get(input["url"], headers=input["headers"], stream=True)
response.encoding = "utf-8"
first_events(response.iter_lines(decode_unicode=True))`,
  ],
  [
    "httpx",
    `import httpx
with httpx.stream("GET", input["url"], headers=input["headers"]) as response:
    first_events(response.iter_lines())`,
  ],
])("Python's %s reads text as it was sent", async ([, script]) => {
  expect(events.at(-1).data.description).toBe(TEXT);
  expect(await runPython(FIRST_EVENTS + script, { url, headers, count: events.length })).toEqual(events);
});
