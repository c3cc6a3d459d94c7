import { setTimeout as sleep } from "node:timers/promises";
import { allEnded, withOthersFrozen } from "../slot.ts";

/** A counterparty with no backlog. It has its own instrument too, so that no halt or limit of the load touches it. */
export const PROBER = "prober";
export const TERMS = { instrument: "PROBE", side: "buy", quantity: "1", price: "1", currency: "USD", ttlSeconds: 600 };
const REST_MS = 250;
const GIVE_UP_MS = 45_000;

/** Gives the time by which a new quote had traded through every edge. Then it sees that every worker trades. */
export async function untilTrading({ edges, workers, history }, { desk, routes }, random) {
  const [start, tradedAt, tries] = [Date.now(), new Map(), []];

  async function trade(edge, random) {
    const [quote] = await desk.issue(random, PROBER, 1, () => TERMS);
    await routes.single(random, quote, { slot: edge, headers: { prefer: "wait=4" } });
    const [answer] = history.quotes.get(quote.id).answers;
    if (answer && JSON.parse(answer).trade && !tradedAt.has(edge)) tradedAt.set(edge, Date.now());
  }

  /** Tries overlap, so that one which is stuck on the old server does not count as the service's delay. */
  async function tradeUntilNone(idle, through) {
    while (idle().length > 0) {
      if (Date.now() - start > GIVE_UP_MS) throw new Error(`${idle().map(({ name }) => name)} never traded again`);
      for (const edge of through()) {
        tries.push(trade(edge, random.fork()).catch((error) => history.incident("the run ends", error.stack)));
      }
      await sleep(REST_MS);
    }
  }

  const idleEdges = () => edges.filter((edge) => !tradedAt.has(edge));
  await tradeUntilNone(idleEdges, idleEdges);
  for (const worker of workers) {
    const idle = () => (lastTradeAt(worker) > start ? [] : [worker]);
    await withOthersFrozen(
      workers,
      (one) => idle().includes(one),
      () => tradeUntilNone(idle, () => edges),
    );
  }
  await allEnded(tries);
  return Math.max(...tradedAt.values());
}

function lastTradeAt({ running: { output } }) {
  const line = output.slice(output.lastIndexOf("\n", output.lastIndexOf('"accepted":[')) + 1);
  return Date.parse(/"time":"(.*?)"/.exec(line)[1]);
}
