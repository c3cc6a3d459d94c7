import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Firmquote } from "../src/client/index.ts";
import { ok } from "../test/support/caller.ts";
import { compare, SHAPES } from "./load.ts";
import { residentMb } from "./processes.ts";
import { median } from "./report.ts";

const PRICE_EVERY_MS = 100;
const DEAF_READERS = 20;
const UNREAD_EVENTS = 40_000;

/** How fast a price reaches its partner, and what a partner who does not listen costs the edge. */
export async function streaming(contender, { seconds, record }) {
  const [lone] = await compare([[contender, SHAPES.lone]], { seconds: seconds / 2, warmupSeconds: seconds / 2 });
  record("lone accept, beside streaming", lone);

  const { deployment } = contender;
  const owner = await deployment.counterparty();
  await issueToToken(deployment, owner, "streamEvents", { count: 300, everyMs: 0 });
  const paced = { count: (seconds * 1000) / PRICE_EVERY_MS, everyMs: PRICE_EVERY_MS };
  record("issue to token", await issueToToken(deployment, owner, "streamEvents", paced));
  record("issue to token, by long poll", await issueToToken(deployment, owner, "listEvents", paced));
  record("accepts on sight", await acceptOnSight(deployment, owner, paced));

  record("edge, no readers", await edgeMemory(contender, 0));
  record("edge, readers that never read", await edgeMemory(contender, DEAF_READERS));
}

/** The quotes that are issued to `owner` from now on, by one of the client's two ways to follow the feed. */
async function newQuotes(deployment, owner, method) {
  const { next: after } = await ok(owner.get("/v1/events?after=now"));
  return new Firmquote({ url: deployment.url, key: owner.secret })[method]({ after, types: ["quote.issued"] });
}

async function issueToToken(deployment, owner, method, { count, everyMs }) {
  const events = await newQuotes(deployment, owner, method);
  const times = [];
  while (times.length < count) {
    const arrival = events.next().then(({ value }) => ({ token: value.data.token, at: performance.now() }));
    await sleep(everyMs);
    const sentAt = performance.now();
    const [quote, { token, at }] = await Promise.all([deployment.quote(owner), arrival]);
    if (token !== quote.token) throw new Error("The feed gave another quote's token.");
    times.push(at - sentAt);
  }
  await events.return();
  return { p50: median(times), p99: times.sort((a, b) => a - b)[Math.ceil(count * 0.99) - 1] };
}

/** The desk replaces its price on a beat, or issues a new one if the last has traded. The partner accepts each. */
async function acceptOnSight(deployment, owner, { count, everyMs }) {
  const events = await newQuotes(deployment, owner, "streamEvents");
  async function price() {
    const began = performance.now();
    let quote = await deployment.quote(owner);
    for (let i = 1; i <= count; i++) {
      await sleep(began + i * everyMs - performance.now());
      const { status, body } = await deployment.desk.post(`/v1/quotes/${quote.id}/replace`, {
        price: `1.${i}`,
        ttlSeconds: 60,
      });
      if (status >= 300 && status !== 409) throw new Error(`A replace got ${status}: ${body.detail}`);
      quote = status === 409 ? await deployment.quote(owner) : body;
    }
  }
  async function accept() {
    const outcomes = [];
    for await (const { data } of events) if (outcomes.push(ok(owner.accept(data))) >= count) break;
    return Promise.all(outcomes);
  }
  const [outcomes] = await Promise.all([accept(), price()]);
  return { percent: (100 * outcomes.filter(({ status }) => status === "accepted").length) / outcomes.length };
}

/** The peak of a new edge while it issues about 20 MB of events for each of these readers. */
async function edgeMemory(contender, readers) {
  await contender.restart();
  const { deployment, pids } = contender;
  const owner = await deployment.counterparty();
  const headers = { authorization: `Bearer ${owner.secret}`, accept: "text/event-stream" };
  const requests = Array.from({ length: readers }, () => get(`${deployment.url}/v1/events`, { headers }));
  await Promise.all(
    requests.map((request) =>
      once(
        request.on("error", () => {}),
        "response",
      ),
    ),
  );
  let peakMb = 0;
  for (let issued = 0; issued < UNREAD_EVENTS; issued += 1000) {
    await deployment.quotes(owner, 1000);
    peakMb = Math.max(peakMb, residentMb(pids.edge[0]));
  }
  for (const request of requests) request.destroy();
  return { peakMb };
}
