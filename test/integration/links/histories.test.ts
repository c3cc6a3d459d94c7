// Random histories on the page's own logic, with no browser. Two phones hold one link, each behind a line of its own.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { parseLink } from "../../../src/web/accept/browser/link.ts";
import { Session } from "../../../src/web/accept/browser/session.ts";
import { StoredTap } from "../../../src/web/accept/browser/tap.ts";
import { Random } from "../../chaos/random.ts";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  linkHolder,
  newInstrument,
  standingHolder,
  times,
} from "../../support/helpers.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { hold, loseAnswer, loseRequest, pass, startHttpProxy } from "../client/http-proxy.ts";
import { side, tick } from "./support.ts";

const app = await deployForFile();
const SEED = process.env.SEED ?? "1";
const [HISTORIES, STEPS] = THOROUGH ? [60, 300] : [8, 150];

class Phone {
  items = new Map();
  /** Requests that the line has kept back. They may still arrive, long after their page has gone. */
  late = [];

  static async holding(url, onView) {
    const phone = new Phone();
    phone.line = await startHttpProxy(app.url);
    return Object.assign(phone, { link: parseLink(url.replace(app.url, phone.line.url)), onView }).reload();
  }

  reload() {
    const { items } = this;
    const storage = {
      getItem: (key) => items.get(key),
      setItem: items.set.bind(items),
      removeItem: items.delete.bind(items),
    };
    this.session?.close();
    const session = new Session(this.link, "Acme", new StoredTap(this.link, () => storage), () => this.onView(session));
    this.session = session;
    session.resume();
    return this;
  }

  /** Changes how the line treats what comes from now on. */
  weather(random) {
    const keepBack = (exchange) => {
      this.late.push(exchange);
      exchange.reset();
    };
    const fault = random.pick([pass, pass, pass, pass, loseAnswer, loseAnswer, loseRequest, keepBack, hold]);
    const only = random.pick(["GET", "POST", "POST", null]);
    this.line.handle = (exchange) => (exchange.method === (only ?? exchange.method) ? fault : pass)(exchange);
    if (fault !== hold)
      for (const { response, reset } of this.line.seen.splice(0))
        if (!response.writableEnded && random.chance(0.5)) reset();
  }

  deliverLate = () => Promise.all(this.late.splice(0).map(({ forward }) => forward()));
}

/** One touch, of what is on the screen. It gives the action, if that binds. */
function touch(session, random) {
  const { lists, choices, field, actions, back } = session.view();
  const input = (input) => ({ kind: "input", input });
  const options = [
    ...(lists?.prices ?? []).map(({ opens }) => ({ kind: "open", input: opens })),
    ...(choices?.some(({ checked }) => checked) && random.chance(0.7) ? [] : (choices ?? [])).map(({ offer }) =>
      input({ chosen: offer }),
    ),
    ...Array(4).fill(
      field && !field.quantity ? input({ typed: String(random.between(10, 999)) }) : actions?.accept?.action,
    ),
    actions?.decline?.action,
    random.chance(0.2) && actions?.toggle?.action,
    back && { kind: "open", input: {} },
  ].filter(Boolean);
  const action = random.pick(options);
  if (action) session.act(action);
  return action?.kind === "accept" && { ...action, isAnother: actions.accept.label.includes("another") };
}

async function runHistory(random, isStanding) {
  const owner = await app.counterparty({ creditLimits: { USD: random.pick(["3000", "1000000"]) } });
  const instruments = [newInstrument(), newInstrument()];
  const move = (instrument) => {
    const bid = random.between(1, 3);
    return tick(app, { owner, instrument, bid: side(`${bid}`), offer: side(`${bid + 1}`) });
  };
  const [[{ bid }]] = await Promise.all(instruments.map(move));
  const { link } = await (isStanding ? standingHolder(app, owner) : linkHolder(app, bid));

  /** What any page has said made no trade: a quote, or with `all` the whole link. */
  const denied = new Set();
  const seen = new Set();
  function onView(session) {
    const { title, message = "" } = session.view();
    const { tap, dismissed, page, input } = session.facts;
    seen.add(title);
    if (message.includes("No trade was made")) denied.add("all");
    if (!message.includes("made no trade")) return;
    const about = tap?.kind === "accept" && !dismissed ? tap.quoteIds[0] : undefined;
    if (about) denied.add(about);
    else if (page.rejections.length === 0) denied.add(input.chosen?.id ?? page.quoteId);
  }
  const phones = await times(2, () => Phone.holding(link.url, onView));
  onTestFinished(() => Promise.all(phones.map(({ session, line }) => [session.close(), line.close()][1])));

  // While the counterparty's row is locked, its accepts arrive and stay undecided.
  const lock = await app.pool.connect();
  const holdDecisions = () =>
    lock.query(`begin; select from counterparties where id = '${owner.id}' for no key update`);
  const taps = [];
  let halt;
  async function toggleHalt() {
    const was = halt;
    halt = was ? undefined : await ok(app.desk.post("/v1/halts", { counterpartyId: owner.id }));
    if (!was) return;
    await ok(app.desk.post(`/v1/halts/${was.id}/lift`));
    await Promise.all(instruments.map(move));
  }
  const steps = [
    ...Array(16).fill(({ session }) => taps.push(touch(session, random))),
    ...Array(6).fill(({ session }) => session.refresh()),
    ...Array(3).fill((phone) => phone.weather(random)),
    ...Array(3).fill(() => (halt ? toggleHalt() : move(random.pick(instruments)))),
    ...Array(2).fill((phone) => phone.reload()),
    (phone) => void phone.deliverLate().catch(() => {}),
    () => (random.chance(0.5) ? holdDecisions() : lock.query("rollback")),
    () => (random.chance(isStanding ? 0.5 : 0.1) ? toggleHalt() : lock.query("rollback")),
  ];
  try {
    for (let step = 0; step < STEPS; step++) {
      await random.pick(steps)(random.pick(phones));
      await sleep(random.between(0, 40));
    }
  } finally {
    await lock.query("rollback").finally(() => lock.release());
  }

  for (const phone of phones) {
    phone.line.script();
    await phone.reload().deliverLate();
  }
  const isSettled = ({ session }) => {
    session.refresh();
    return session.facts.page?.pending.length === 0 && session.view().tone !== "wait";
  };
  await expect.poll(() => phones.every(isSettled)).toBe(true);
  // A page may have been read before a late request arrived.
  await expect.poll(async () => (await ok(owner.get("/v1/accepts?status=pending"))).data).toEqual([]);
  const trades = (await ok(owner.get("/v1/trades"))).data;
  for (const { session } of phones) {
    await expect.poll(() => isSettled({ session }) && session.facts.page.trades.length).toBe(trades.length);
  }

  for (const [i, trade] of trades.entries()) {
    expect(
      [...denied].filter((what) => what === "all" || what === trade.quoteId),
      "said to have made no trade",
    ).toEqual([]);
    const meant = taps.filter(
      (tap) => tap && tap.quoteIds[0] === trade.quoteId && (tap.quantity ?? "1000") === trade.quantity,
    );
    expect(
      meant.map(({ offer }) => offer.price),
      "a tap on these terms",
    ).toContain(trade.price);
    const isRepeat = trades
      .slice(0, i)
      .some(({ instrument, side }) => instrument === trade.instrument && side === trade.side);
    if (isRepeat)
      expect(
        meant.some(({ isAnother }) => isAnother),
        "a second trade that was asked about",
      ).toBe(true);
  }
  if (!isStanding) expect(trades.length).toBeLessThan(2);
  return { trades: trades.length, seen };
}

test("no page says no trade of one that is booked, and none is booked that no tap meant", {
  timeout: 600_000,
}, async () => {
  const results = [];
  const gotSomewhere = () =>
    results.reduce((sum, { trades }) => sum + trades, 0) > HISTORIES / 2 &&
    ["Not confirmed yet", "Trade confirmed"].every((title) => results.some(({ seen }) => seen.has(title)));
  // On a busy machine the pages keep up with fewer of the steps, so that can take more histories.
  for (let first = 0; first < (gotSomewhere() ? HISTORIES : 5 * HISTORIES); first += 4) {
    results.push(...(await times(4, (i) => runHistory(new Random(SEED, first + i), i > 0))));
  }
  expect(gotSomewhere()).toBe(true);
  await expectCleanBooks(app);
});
