import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Firmquote } from "../../src/client/index.ts";
import { POLL_MS } from "../../src/web/accept/browser/session.ts";
import { callsFor, checked, compare, drive, SHAPES } from "../load.ts";
import { supervise } from "../processes.ts";
import { median } from "../report.ts";

const [PAGES, SUPPLIERS, GRADES, TRADES_EACH] = [1000, 300, 5, 10];
const MOVE_SECONDS = 10;
const TURNS = 2;

/** Times `lone` in quiet and beside open pages, in turns. Each turn beside them is one whole move of the prices. */
export async function besidePages(contender, { seconds, record }) {
  const desk = new Firmquote({ url: contender.origins[0], key: contender.deployment.desk.secret });
  await drive(
    contender,
    callsFor(contender, await contender.issue(SUPPLIERS * TRADES_EACH, SUPPLIERS, 1)),
    SHAPES.spread,
  );
  const [secrets, names] = [[], []];
  for (let i = 0; i < PAGES; i++) {
    const { id } = await contender.owner(1 + (i % SUPPLIERS));
    secrets.push(new URL((await desk.createLink({ counterpartyId: id })).url).hash.slice(1));
    for (let n = 0; i < SUPPLIERS && n < GRADES; n++) names.push({ counterpartyId: id, instrument: `I${n}` });
  }
  let round = 0;
  async function move() {
    const bid = { price: `100.${++round}1`, quantity: "5000", minQuantity: "10" };
    const results = await desk.setPrices(
      names.map((name) => ({ ...name, currency: "USD", bid })),
      { ttlSeconds: 3600 },
    );
    const failed = results.find(({ status }) => status !== "set");
    if (failed) throw new Error(`A price was not set: ${JSON.stringify(failed)}`);
  }
  await move();

  const [{ perSecond }] = await compare([[contender, SHAPES.lone]], { seconds: 1, warmupSeconds: seconds / 2 });
  const prepare = async (seconds) => callsFor(contender, await contender.issue(Math.ceil(2 * perSecond * seconds), 1));
  async function lone(calls, seconds) {
    let result;
    await checked(contender, async () => {
      result = await drive(contender, calls, { ...SHAPES.lone, seconds });
      return result.accepts;
    });
    return result.p50;
  }
  const [quiet, busy, delays] = [[], [], []];
  for (let turn = 0; turn < TURNS; turn++) {
    quiet.push(await lone(await prepare(seconds / TURNS), seconds / TURNS));
    const calls = await prepare(MOVE_SECONDS);
    const closePages = await openPages(contender, secrets);
    busy.push((await Promise.all([lone(calls, MOVE_SECONDS), move(), sleep(1000 * MOVE_SECONDS)]))[0]);
    delays.push(...(await closePages()));
  }
  if (delays.length !== TURNS * PAGES * GRADES) throw new Error(`Pages saw only ${delays.length} moves.`);
  record("lone beside pages", { p50: median(busy), quietMs: median(quiet) });
  record("a move, until a page has it", { p50: median(delays), max: Math.max(...delays) });
}

/** Resolves once each page has read. It gives the way to close them, which gives their delays. */
async function openPages({ origins: [origin] }, secrets) {
  const child = fork(new URL("pages-process.mjs", import.meta.url), { execArgv: [] });
  const { exited, kill } = supervise(child);
  child.send({ origin, secrets, pollMs: POLL_MS.idle });
  const failed = exited.then(() => child.killed || Promise.reject(new Error("The pages' process failed.")));
  const heard = () => Promise.race([once(child, "message"), failed]);
  await heard();
  return async () => {
    if (child.connected) child.send(PAGES * GRADES);
    const [delays] = await heard();
    await kill();
    return delays;
  };
}
