import { setTimeout as sleep } from "node:timers/promises";
import { allEnded } from "../slot.ts";

/** A counterparty with no backlog. It has its own instrument too, so that no halt or limit of the load touches it. */
export const PROBER = "prober";
const TERMS = { instrument: "PROBE", side: "buy", quantity: "1", price: "1", currency: "USD", ttlSeconds: 600 };
const REST_MS = 250;
const GIVE_UP_MS = 45_000;

/** Gives the time by which a new quote had traded through every edge, and every worker had booked a trade. */
export async function untilTrading({ edges, workers, history }, { desk, routes }, random) {
  const [start, tradedAt, tries] = [Date.now(), new Map(), []];

  async function trade(edge, random) {
    const [quote] = await desk.issue(random, PROBER, 1, () => TERMS);
    if (tradedAt.has(edge)) return;
    await routes.single(random, quote, { slot: edge, headers: { prefer: "wait=4" } });
    const [answer] = history.quotes.get(quote.id).answers;
    if (answer && JSON.parse(answer).trade && !tradedAt.has(edge)) tradedAt.set(edge, Date.now());
  }

  const idle = () => [...edges, ...workers].filter((slot) => !tradedAt.has(slot));
  // Tries overlap, so that one which is stuck on the old server does not count as the service's delay.
  while (idle().length > 0) {
    if (Date.now() - start > GIVE_UP_MS) throw new Error(`${idle().map(({ name }) => name)} never traded again`);
    for (const edge of edges.filter((slot) => !tradedAt.has(slot))) {
      tries.push(trade(edge, random.fork()).catch((error) => history.incident("the run ends", error.stack)));
    }
    await sleep(REST_MS);
    for (const worker of workers.filter((slot) => !tradedAt.has(slot))) {
      const at = lastTradeAt(worker);
      if (at > start) tradedAt.set(worker, at);
    }
  }
  await allEnded(tries);
  return Math.max(...tradedAt.values());
}

function lastTradeAt({ running: { output } }) {
  const line = output.slice(output.lastIndexOf("\n", output.lastIndexOf('"accepted":[')) + 1);
  return Date.parse(/"time":"(.*?)"/.exec(line)[1]);
}
