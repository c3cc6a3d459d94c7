import { generateKeyPairSync, sign } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { check, RULES } from "../chaos/checker/check.ts";
import { History } from "../chaos/history.ts";

const TERMS = { counterpartyId: "elm", instrument: "TIN", side: "buy", quantity: "3", price: "0.1", currency: "EUR" };
const iso = (ms) => new Date(ms).toISOString();
const heard = (at) => ({ sentAt: at, answeredAt: at + 1 });

/**
 * A small run in which all is well. Quote `a` trades, and uses a credit line of 0.3 and a position limit of 3 to the
 * full; `b` gets a 202 and is rejected; `c` is cancelled; `d` is never accepted.
 */
function soundRun() {
  const history = new History();
  const trade = { id: "t", version: 1, status: "booked", agreement: "agreed", quoteId: "a", orderId: null, ...TERMS };
  const times = { receivedAt: iso(100), decidedAt: iso(200) };
  const accepted = JSON.stringify({ quoteId: "a", status: "accepted", ...times, trade });
  const rejection = { quoteId: "b", status: "rejected", ...times, reason: "credit_limit" };

  for (const id of "abcd")
    history.issued({ id, ...TERMS, createdAt: iso(8), expiresAt: iso(1000), finalAt: iso(2000) }, 10);
  for (const id of "ab") history.sent(id, 100);
  history.decided("a", accepted, heard(200));
  history.pending("b", heard(100));
  history.endings.push({ quoteId: "c", status: "cancelled" });

  const feed = [
    { id: "e1", type: "counterparty.changed", data: { id: "elm", creditLimits: { EUR: "0.3" }, suspended: false } },
    { id: "e2", type: "instrument.changed", data: { symbol: "TIN", positionLimit: "3" } },
    { id: "e3", type: "trade.booked", data: { ...trade } },
    { id: "e4", type: "accept.rejected", data: rejection },
  ];
  const own = feed.filter(({ id }) => id !== "e2");
  history.readers.push({ name: "the desk", counterpartyId: null, events: feed });
  history.readers.push({ name: "elm", counterpartyId: "elm", events: own });

  const statuses = { a: "accepted", b: "rejected", c: "cancelled", d: "expired" };
  const books = {
    quotes: Object.entries(statuses).map(([id, status]) => ({ id, status })),
    orders: [],
    outcomes: [
      { quoteId: "a", body: accepted },
      { quoteId: "b", body: JSON.stringify(rejection) },
    ],
    trades: [{ ...trade, bookedAt: 200 }],
    events: feed.map(({ id, type }) => ({ id, type, counterpartyId: id === "e2" ? null : "elm" })),
    counterparties: [{ id: "elm", exposure: { EUR: "0.3" } }],
    instruments: [{ symbol: "TIN", position: "-3" }],
    prunes: [],
    receiptKeys: [],
    reserved: [{ name: "TIN", amounts: ["0", "0"] }],
    verify: { code: 0, stdout: "", stderr: "" },
  };

  return {
    history,
    books,
    feed,
    own,
    trade: books.trades[0],
    line: feed[0].data,
    wall: feed[1].data,
    /** Edits the stored outcome of `a` or `b`. */
    store(id, fields) {
      const outcome = books.outcomes.find(({ quoteId }) => quoteId === id);
      outcome.body = JSON.stringify({ ...JSON.parse(outcome.body), ...fields });
    },
    /** Adds a version of the trade to the feed. */
    change: (type, fields) => feed.push({ id: "e5", type, data: { ...trade, version: 2, ...fields } }),
    /** Gives the counterparty a receipt of the trade, with these changes, under a key that is published. */
    receipt(fields) {
      const { publicKey, privateKey } = generateKeyPairSync("ed25519");
      books.receiptKeys.push({ ...publicKey.export({ format: "jwk" }), kid: "k" });
      const parts = [{ kid: "k" }, { trade: { ...trade, ...fields } }];
      const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
      history.receipts.push(`${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`);
    },
    order(fields) {
      history.orders.set("o", { terms: TERMS, status: null, matchSent: false, ...fields });
      books.trades.push({ ...books.trades[0], id: "u", quoteId: null, orderId: "o" });
    },
    mark: (ids, fields) => [...ids].map((id) => Object.assign(history.quotes.get(id), fields)),
    emptyRedis: (at, ...lost) => history.emptyings.push({ at, lost: new Set(lost) }),
    massCancel: (filter, at, liftSentAt) => history.massCancels.push({ filter, ...heard(at), liftSentAt }),
    /** The accept of `b` loses to a cancel that is sent at 500. */
    loseHeadStart(fields) {
      const race = { quoteId: "b", startedAt: 100, leadMs: 300, withdrawalSentAt: 500, withdrawalAnsweredAt: 510 };
      history.headStarts.push({ ...race, ...fields });
      this.store("b", { reason: "cancelled" });
    },
    /** Takes a quote out of the books, as a prune for this time would. */
    prune(id, before) {
      books.quotes = books.quotes.filter((quote) => quote.id !== id);
      books.prunes.push({ quotes: 1 });
      history.prunedBefore = before;
    },
    /** Adds a tick that is sent at its `asOf`, and makes these quotes its offer. */
    tick(asOf, ids = "", fields = {}) {
      const { side, price, quantity, ...name } = TERMS;
      const prices = [{ ...name, offer: { price, quantity } }];
      history.ticks.push({ asOf, ttlSeconds: 1, prices, ...heard(asOf), recordedAt: null, ...fields });
      this.mark(ids, { asOf, expiresAt: asOf + 1000 });
    },
    cancel: (quoteId, at) => history.withdrawals.push({ quoteId, ...heard(at) }),
  };
}

function violationsOf(rule, spoil) {
  const run = soundRun();
  spoil(run);
  return check(run.history, run.books)
    .filter((violation) => violation.rule === rule)
    .map(({ text }) => text);
}

/** By rule: what the checker must say, and the damage that makes it. */
const CAUGHT = {
  "one trade for a token": {
    "quote a has 2 trades": (run) => run.books.trades.push({ ...run.trade, id: "u" }),
    "order o has 2 trades": (run) => [run.order(), run.order()],
  },
  "one trade for a group": {
    "traded both quote a and quote b": (run) => [
      run.mark("ab", { groupId: "g" }),
      run.store("b", { status: "accepted", trade: run.trade }),
    ],
    "its group has no trade": (run) => [run.mark("b", { groupId: "g" }), run.store("b", { reason: "group_taken" })],
    "whose accept was sent after its own 202": (run) => [
      run.mark("ab", { groupId: "g" }),
      run.mark("a", { firstSentAt: 150 }),
      run.store("b", { reason: "group_taken" }),
    ],
  },
  "a side is as its tick asked": {
    "no tick asked for quote a": (run) => run.mark("a", { asOf: 1 }),
    "expiresAt 5000, not 1001": (run) => [run.tick(1, "a"), run.mark("a", { expiresAt: 5000 })],
    "quote a is of a crossed price": (run) => [
      run.tick(1, "a"),
      Object.assign(run.history.ticks[0].prices[0], { bid: { price: "0.2" } }),
    ],
    "one tick issued both quote a and quote b": (run) => run.tick(1, "ab"),
    "arrived after its tick's life": (run) => run.tick(-900, "a"),
  },
  "the latest tick stands": {
    "quotes c and d, of two ticks, were open together": (run) => [
      run.tick(1, "c"),
      run.tick(2, "d"),
      run.books.quotes.map((quote) => Object.assign(quote, { openUntil: 9 })),
    ],
    "quote c, as of 1970-01-01T00:00:00.001Z, was issued after the tick": (run) => [
      run.tick(1, "c"),
      run.tick(2, "d"),
      run.mark("c", { createdAt: 9 }),
    ],
    "quote d, as of 1970-01-01T00:00:00.001Z, was issued after the tick": (run) => [
      run.tick(1, "d"),
      run.tick(2),
      run.mark("d", { createdAt: 50 }),
    ],
    "was issued after the mass cancel": (run) => [
      run.tick(1, "d"),
      run.massCancel({ instrument: "TIN" }, 20),
      run.mark("d", { createdAt: 50 }),
    ],
  },
  "fill limits hold": {
    "trade u is past the fill limit of elm": (run) => [
      Object.assign(run.line, { fillLimit: { trades: 1, seconds: 1 } }),
      run.feed.push({ type: "trade.booked", data: { ...run.trade, id: "u", quoteId: "b" } }),
    ],
    "quote b was rejected for a fill limit that had room": (run) => [
      Object.assign(run.line, { fillLimit: { trades: 2, seconds: 1 } }),
      Object.assign(run.feed[3].data, { reason: "fill_limit" }),
    ],
  },
  "reservations hold": {
    "quote b had a reservation, yet was rejected for credit_limit": (run) => run.mark("b", { reserve: true }),
    "TIN still has 0 and 3 reserved": (run) => Object.assign(run.books.reserved[0], { amounts: ["0", "3"] }),
  },
  "one final answer": {
    "quote a got 2 different answers": (run) => run.history.decided("a", `${run.books.outcomes[0].body} `, heard(300)),
    "but the books hold accepted (trade u)": (run) => run.store("a", { trade: { id: "u" } }),
    "but the books hold no outcome": (run) => run.books.outcomes.shift(),
    "quote b has 2 outcomes": (run) => run.books.outcomes.push(run.books.outcomes[1]),
    "not_received after its outcome": (run) => run.history.notReceived("a", heard(300)),
    "under one key": (run) => run.history.repeats.push({ what: "POST /v1/orders", answers: ["201 o", "201 p"] }),
  },
  "what was told is in the books": {
    "trade t, which does not exist": (run) => run.books.trades.pop(),
    "version 2 of trade t was acknowledged, and is lost": (run) => run.history.trades.push({ id: "t", version: 2 }),
    "version 1 of trade t has price 9, not 0.1": (run) => Object.assign(run.trade, { price: "9" }),
    "shown as cancelled, but is open": (run) => Object.assign(run.books.quotes[2], { status: "open" }),
    "order o was placed, and does not exist": (run) => run.order(),
    "shown as matched, but is expired": (run) => [
      run.order({ status: "matched" }),
      run.books.orders.push({ id: "o", status: "expired" }),
    ],
  },
  "nothing that nobody asked for": {
    "nobody asked for trade t": (run) => Object.assign(run.trade, { quoteId: "d" }),
    "nobody asked for trade u": (run) => run.order(),
    "nobody sent the accept of quote d": (run) => run.books.outcomes.push({ ...run.books.outcomes[1], quoteId: "d" }),
    "booked with side sell, not buy": (run) => Object.assign(run.trade, { side: "sell" }),
    "never given quote e": (run) => run.books.quotes.push({ id: "e", status: "open" }),
    "no client was given order o": (run) => run.books.orders.push({ id: "o", status: "pending" }),
    "never told of version 2 of trade t": (run) => Object.assign(run.trade, { version: 2 }),
  },
  "every 202 is decided": {
    "quote b got a 202": (run) => run.books.outcomes.pop(),
    "not_received after a 202": (run) => run.history.notReceived("b", heard(150)),
  },
  "every outcome has its cause": {
    "came after expiresAt": (run) => run.store("a", { receivedAt: iso(1000) }),
    "traded after finalAt": (run) => run.store("a", { decidedAt: iso(2000) }),
    "in time, yet is expired": (run) => run.store("b", { reason: "expired", receivedAt: iso(1500) }),
    "timed out before finalAt": (run) => run.store("b", { reason: "timed_out" }),
    "rejected as replaced, but is rejected": (run) => run.store("b", { reason: "replaced" }),
  },
  "no trade after a cancel": {
    "quote c was cancelled, yet made trade t": (run) => Object.assign(run.trade, { quoteId: "c" }),
    "order o was cancelled, yet made trade u": (run) => run.order({ status: "cancelled", matchSent: true }),
  },
  "arrival decides": {
    "withdrawal was answered at 1970-01-01T00:00:00.051Z": (run) => run.massCancel({ instrument: "TIN" }, 50),
    "withdrawal was answered at 1970-01-01T00:00:00.061Z": (run) => run.cancel("a", 60),
    // What "the first commit wins" would do.
    "rejected for a withdrawal sent after that": (run) => [
      run.cancel("b", 150),
      run.store("b", { reason: "cancelled" }),
    ],
  },
  "a head start holds": {
    "quote b was cancelled, though its accept was sent": (run) => run.loseHeadStart(),
    "310 ms ahead": (run) => [
      run.loseHeadStart({ leadMs: 310 }),
      run.history.faults.push({ lane: "postgres", from: 0, to: 600 }, { lane: "redis", from: 511, to: 600 }),
    ],
  },
  "a 429 does nothing": {
    "every accept of it got a 429": (run) => run.history.notArrived("b"),
    "quote c was declined by a call that got a 429": (run) => [
      run.history.refusedDeclines.add("c"),
      Object.assign(run.books.quotes[2], { status: "declined" }),
    ],
  },
  "prune takes only what it may": {
    "quote d was issued, had not ended in time": (run) => run.prune("d", 2000),
    "quote c was issued, had not ended in time": (run) => [run.cancel("c", 60), run.prune("c", 50)],
    "quote b has an outcome, and is gone": (run) => run.prune("b", 3000),
    "quote d is in the books, but its token was unknown": (run) => run.mark("d", { unknown: true }),
    "1 quotes are gone, and prune counted 0": (run) => run.books.quotes.pop(),
  },
  "halts hold": {
    "quote a was issued under a halt": (run) => run.massCancel({ instrument: "TIN" }, 5, 20),
    "trade u was matched under a halt": (run) => [run.order(), run.massCancel({ instrument: "TIN" }, 150, 300)],
  },
  "limits hold": {
    "exposure of elm to 0.3, past its limit of 0.29": (run) => Object.assign(run.line.creditLimits, { EUR: "0.29" }),
    "exposure of elm to 0.3, past its limit of 0": (run) => Object.assign(run.line, { creditLimits: {} }),
    "position in TIN to -3, past its limit of 2": (run) => Object.assign(run.wall, { positionLimit: "2" }),
    // The end state is within the limit, so only the replay can see this.
    "exposure of elm to 0.6, past its limit of 0.3": (run) => [
      run.change("trade.amended", { price: "0.2" }),
      run.change("trade.amended", { version: 3 }),
    ],
    "rejected for credit_limit, with the EUR exposure of elm at 0.3 of 0.6": (run) =>
      Object.assign(run.line.creditLimits, { EUR: "0.6" }),
    "is 0 in the books, but 0.3 by the feed": (run) => run.books.counterparties.pop(),
    "is -3 in the books, but 0 by the feed": (run) => run.change("trade.cancelled", { status: "cancelled" }),
    "while elm was suspended": (run) => Object.assign(run.line, { suspended: true }),
    "a suspension that was not in force": (run) =>
      Object.assign(run.feed[3].data, { reason: "counterparty_suspended" }),
  },
  "every event is seen once": {
    "the desk never saw event e4": (run) => run.feed.pop(),
    "elm saw event e4 2 times": (run) => run.own.push(run.own.at(-1)),
    "elm saw event e2, which is not one of its events": (run) => run.own.push(run.feed[1]),
    "in another order than the desk": (run) => run.own.reverse(),
    "at version 2, but the feed shows versions [1]": (run) => Object.assign(run.trade, { version: 2 }),
    "has status booked, not settled": (run) => Object.assign(run.trade, { status: "settled" }),
  },
  "agreement holds": {
    "trade.amended shows trade t as agreed, not unconfirmed": (run) => run.change("trade.amended", { price: "0.05" }),
    "nobody sent the affirm": (run) => run.change("trade.affirmed"),
    "got a trade.disputed while agreed": (run) => run.change("trade.disputed"),
    "settled while disputed": (run) => [run.change("trade.disputed"), run.change("trade.settled")],
    "shown as disputed, and that is lost": (run) =>
      run.history.answers.push({ id: "t", version: 1, agreement: "disputed" }),
    "is disputed in the books": (run) => Object.assign(run.trade, { agreement: "disputed" }),
  },
  "receipts hold": {
    "no published key signed": (run) => [run.receipt(), run.books.receiptKeys.pop()],
    "has price 0.1, not 0.05": (run) => run.receipt({ price: "0.05" }),
  },
  "verify is clean": {
    "trade t has no quote": (run) => Object.assign(run.books.verify, { code: 1, stdout: "trade t has no quote\n" }),
    "verify exited with 1": (run) => Object.assign(run.books.verify, { code: 1 }),
  },
};

test("a sound run has no violation, and an incident is one", () => {
  const { history, books } = soundRun();
  expect(check(history, books)).toEqual([]);
  history.incident("no process exits", "edge-1 exited with 1");
  expect(check(history, books)).toEqual([{ rule: "no process exits", text: "edge-1 exited with 1" }]);
});

describe.each(Object.keys(RULES))("%s", (rule) => {
  test.each(Object.entries(CAUGHT[rule]))("reports: %s", (text, spoil) => {
    expect(violationsOf(rule, spoil)).toContainEqual(expect.stringContaining(text));
  });
});

test("emptying Redis excuses only an accept that it alone held, after that accept's last 202", () => {
  const undecided = (...emptying) =>
    violationsOf("every 202 is decided", (run) => [
      run.books.outcomes.pop(),
      run.history.restedOnRedis.add("b"),
      run.emptyRedis(...emptying),
    ]);
  expect(
    violationsOf("every 202 is decided", (run) => [run.books.outcomes.pop(), run.emptyRedis(150, "b")]),
  ).toHaveLength(1);
  expect(undecided(150, "b")).toEqual([]);
  expect(undecided(150, "a")).toHaveLength(1);
  expect(undecided(50, "b")).toHaveLength(1);
});

test.each([
  ["of another instrument", { instrument: "ZINC" }, 50],
  ["sent before the quote was issued", { instrument: "TIN" }, 5],
  ["answered after the accept was sent", { instrument: "TIN" }, 120],
])("a mass cancel %s forbids no trade", (_, filter, at) => {
  expect(violationsOf("arrival decides", (run) => run.massCancel(filter, at))).toEqual([]);
});

test.each([
  ["it was not 300 ms ahead", { leadMs: 299 }, []],
  ["the withdrawal may have given up on Redis", { withdrawalAnsweredAt: 2000 }, []],
  ["a fault touched Redis", {}, [{ lane: "redis", from: 505, to: 600 }]],
  ["an edge had just come back", {}, [{ lane: "edges", from: 0, to: 50 }]],
])("an accept may lose its head start if %s", (_, race, faults) => {
  const spoil = (run) => [run.loseHeadStart(race), run.history.faults.push(...faults)];
  expect(violationsOf("a head start holds", spoil)).toEqual([]);
});

test.each([
  ["a later tick that was answered first", 1, 50, {}, []],
  ["a later tick that was recorded first", 1, 50, { recordedAt: 60, answeredAt: 900 }, []],
  ["a later tick whose record Redis lost", 0, 50, { recordedAt: 60, answeredAt: 900 }, [70]],
  ["a later tick that was answered after the accept was sent", 0, 50, { answeredAt: 900 }, []],
  ["an earlier tick", 0, 1, {}, []],
])("a trade at a price, beside %s, breaks the order of arrival %i times", (_, count, asOf, fields, emptyings) => {
  const spoil = (run) => [run.tick(5, "a"), run.tick(asOf, "", fields), emptyings.map((at) => run.emptyRedis(at))];
  expect(violationsOf("arrival decides", spoil)).toHaveLength(count);
});

test("an accept may have an outcome if only some of its attempts got a 429", () => {
  const spoil = ({ history }) => [history.sent("b", 110), history.notArrived("b")];
  expect(violationsOf("a 429 does nothing", spoil)).toEqual([]);
});

test("a pruned quote takes its events along, and excuses only a 202 that was given without Postgres", () => {
  const run = soundRun();
  const { history, books } = run;
  run.cancel("c", 60);
  run.feed.push({ id: "e5", type: "quote.cancelled", subjectId: "c" });
  run.prune("c", 70);
  expect(check(history, books)).toEqual([]);
  history.sent("c", 80);
  history.pending("c", heard(80));
  expect(check(history, books)).toMatchObject([{ rule: "every 202 is decided" }]);
  history.restedOnRedis.add("c");
  expect(check(history, books)).toEqual([]);
});

test("a change may lower an exposure that a cut in the limit has left too high", () => {
  const violations = violationsOf("limits hold", (run) => {
    run.feed.push({ type: "counterparty.changed", data: { ...run.line, creditLimits: { EUR: "0.1" } } });
    run.change("trade.amended", { price: "0.05" });
    run.books.counterparties[0].exposure.EUR = "0.15";
  });
  expect(violations).toEqual([]);
});

test("the checker imports only its own files, and Node's cryptography", () => {
  const folder = new URL("../chaos/checker/", import.meta.url);
  const source = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), "utf8"));
  const imported = source.join("\n").match(/(?<=from ").*(?=")/g);
  expect(imported.filter((path) => !/^(\.\/\w+\.ts|node:crypto)$/.test(path))).toEqual([]);
});
