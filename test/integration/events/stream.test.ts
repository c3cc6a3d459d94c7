import { setTimeout as sleep } from "node:timers/promises";
import { EventSource } from "eventsource";
import { describe, expect, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { freePort } from "../../../src/dev/ports.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectInvalid, idsOf } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { openStream } from "./open-stream.ts";
import { follow } from "./reader.ts";

const CUTS = THOROUGH ? 100 : 30;

const app = await deployForFile();
const { desk } = app;

/** A new counterparty whose creation, and that of its key, are in the feed. */
async function newOwner() {
  const owner = await app.counterparty();
  await follow(owner).until(2);
  return owner;
}

async function proxyTo(t, url) {
  const proxy = await startProxy(url);
  t.onTestFinished(() => proxy.close());
  return proxy;
}

/** Runs `streamEvents` to its end, and keeps all that it tells. */
function listen(t, url, owner, options) {
  const stop = new AbortController();
  t.onTestFinished(() => stop.abort());
  const heard = { events: [], states: [], stop: () => stop.abort() };
  const client = new Firmquote({ url, key: owner.secret });
  const onState = (state) => heard.states.push(state);
  async function run() {
    for await (const event of client.streamEvents({ ...options, onState, signal: stop.signal }))
      heard.events.push(event);
  }
  return Object.assign(heard, { error: run().catch((error) => error) });
}

describe.concurrent("a stream", () => {
  test("gives what the pages give, each event under a cursor that resumes after it", async (t) => {
    const owner = await newOwner();
    const stream = await openStream(owner);
    expect(stream.headers).toMatchObject({
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      "x-accel-buffering": "no",
    });
    await app.trade(await app.counterparty());
    await app.trade(owner);
    const events = await follow(owner).until(4);
    await t.expect.poll(() => stream.events).toEqual(events);

    const [first, second] = stream.messages.filter((message) => !message.event);
    expect(await follow(owner, first.id).read()).toEqual(events.slice(1));
    const resumed = await openStream(owner, "after=now", { headers: { "last-event-id": second.id } });
    await t.expect.poll(() => resumed.events).toEqual(events.slice(2));
    const headers = { accept: "text/event-stream", "last-event-id": "7" };
    await expectInvalid(owner.get("/v1/events", { headers }), "Last-Event-ID");
  });

  test("from `now` gives its cursor first, and moves it past the types that it skips", async (t) => {
    const owner = await newOwner();
    const stream = await openStream(owner, "after=now&types=trade.booked");
    await t.expect.poll(() => stream.messages[0]?.event).toBe("cursor");
    await app.quote(owner);
    const reader = follow(owner, stream.messages[0].id);
    expect(await reader.until(1)).toMatchObject([{ type: "quote.issued" }]);
    await t.expect.poll(() => stream.messages.at(-1)).toMatchObject({ event: "cursor", id: reader.cursor });
    const trade = await app.trade(owner);
    await t.expect.poll(() => stream.events).toMatchObject([{ data: trade }]);
  });

  test("is kept alive while idle, and ends when its key is revoked", async (t) => {
    const owner = await newOwner();
    const stream = await openStream(owner);
    const heard = listen(t, app.url, owner);
    await t.expect.poll(() => stream.messages.at(-1)?.event).toBe("cursor");
    await ok(desk.delete(`/v1/keys/${owner.keyId}`));
    expect(await stream.ended).toBe(true);
    expect(await heard.error).toMatchObject({ name: "RefusedError", code: "unauthorized" });
  });

  test("that falls silent is replaced by the client, which misses nothing since `now`", async (t) => {
    const [owner, proxy] = await Promise.all([newOwner(), proxyTo(t, app.url)]);
    const heard = listen(t, proxy.url, owner, { after: "now", types: ["quote.issued", "quote.expired"] });
    await t.expect.poll(() => heard.states).toEqual(["connected"]);
    proxy.freeze();
    const quote = await app.quote(owner);
    await t.expect.poll(() => heard.states).toContain("reconnecting");
    proxy.heal();
    await t.expect.poll(() => heard.events).toMatchObject([{ data: quote, cursor: expect.any(String) }]);
    heard.stop();
    expect(await heard.error).toMatchObject({ name: "NoAnswerError" });
    expect(heard.states).toEqual(["connected", "reconnecting", "connected"]);
  });

  test("ends in good order on SIGTERM, as does a long poll", async (t) => {
    const [owner, edge] = await Promise.all([newOwner(), app.startEdge()]);
    const poll = owner.get("/v1/events?after=now", { edge, headers: { prefer: "wait=30" } });
    const stream = await openStream(owner, "", { edge });
    await t.expect.poll(() => stream.events).not.toEqual([]);
    await ok(owner.get("/v1/me", { edge }));
    expect(await Promise.all([edge.stop(), stream.ended])).toEqual([0, true]);
    expect((await ok(poll)).data).toEqual([]);
  });

  test(`cut ${CUTS} times under load, and across a restart, gives an EventSource each event once and in order`, async (t) => {
    const samePort = { PORT: String(await freePort()) };
    const [owner, edge] = await Promise.all([newOwner(), app.startEdge(samePort)]);
    const proxy = await proxyTo(t, edge.url);
    const [seen, heard] = [[], listen(t, proxy.url, owner)];
    const source = new EventSource(`${proxy.url}v1/events`, { fetch: impatientFetch(owner) });
    t.onTestFinished(() => source.close());
    source.onmessage = ({ data }) => seen.push(JSON.parse(data));

    let writing = true;
    async function write() {
      while (writing)
        await Promise.all([app.quotes(owner, 10).then((quotes) => owner.acceptBatch(quotes)), sleep(100)]);
    }
    const written = write();
    for (let cut = 1; cut <= CUTS; cut++) {
      await new Promise((resolve) => source.addEventListener("open", resolve, { once: true }));
      await sleep(cut % 20);
      if (cut !== CUTS / 2) proxy.reset();
      else void edge.stop().then(() => app.startEdge(samePort));
    }
    writing = false;
    await written;

    const events = await follow(owner).until(await app.count("events where counterparty_id = $1", owner.id));
    await t.expect.poll(() => [seen.at(-1)?.id, heard.events.at(-1)?.id]).toEqual(Array(2).fill(events.at(-1).id));
    expect(idsOf(seen)).toEqual(idsOf(events));
    expect(idsOf(heard.events)).toEqual(idsOf(events));
  });
});

/** Sends the key, and shortens the wait that the server asks for between connections. */
const impatientFetch = (owner) => async (url, init) => {
  const response = await fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${owner.secret}` } });
  const shorten = new TransformStream({
    transform: (text, out) => out.enqueue(text.replace(/^retry: \d+/, "retry: 10")),
  });
  const body = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(shorten)
    .pipeThrough(new TextEncoderStream());
  return new Response(body, response);
};
