import fc from "fast-check";
import { expect } from "vitest";
import { linkHolder, reachExpiry, reachFinalAt, reachOrderExpiry, standingHolder } from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";
import { isLive } from "./books.ts";
import { CURRENCIES, inShort } from "./history.ts";

const either = fc.nat(1);
const quantity = fc.integer({ min: 1, max: 10 });
const price = fc.integer({ min: -4, max: 16 }).map((quarters) => quarters / 4);
const currency = fc.constantFrom(...CURRENCIES);
const terms = fc.record({
  owner: either,
  instrument: either,
  side: fc.constantFrom("buy", "sell"),
  quantity,
  price,
  currency,
});
const sometimes = fc.nat(4).map((n) => n === 4);
const firmness = fc.record({ reserve: fc.boolean(), divisible: fc.boolean() });
const quoteTerms = fc.tuple(terms, firmness).map((parts) => Object.assign({}, ...parts));
/** Counts back from the newest subject, since old ones have mostly ended. */
const back = fc.oneof(fc.constant(0), fc.nat(2), fc.nat(50));
const pick = (list, n) => list.at(-1 - (n % list.length));
const reason = "Agreed";

/** A command on one of the model's quotes, trades or orders. With none, it does nothing. */
const on = (list, weight, args, run) => [
  weight,
  { back, ...args },
  (h, given) => h.books[list].length > 0 && run(h, pick(h.books[list], given.back), given),
];

/** The model learns the ids of its new trades from the answers. */
function noteTrades(deals, answers) {
  for (const [i, { trade }] of deals.entries()) if (trade) trade.id ??= answers[i].trade.id;
}

/** A trade and a few others that are booked beside it, each with its present version. */
function withFellows({ trades }, first) {
  const fellows = trades.filter((t) => t !== first && t.owner === first.owner && t.currency === first.currency);
  return [first, ...fellows.filter(({ status }) => status === "booked").slice(0, 2)].map((t) => [t, t.version]);
}

/** What of a quote a mass cancel or a halt names. */
const by = fc.constantFrom(["owner"], ["instrument"], ["owner", "instrument"]);
const scopeOf = (quote, names) => Object.fromEntries(names.map((name) => [name, quote[name]]));

/** Mostly two-way, and now and then crossed, one-sided or a pull. */
const sides = fc
  .record({
    price,
    spread: fc.integer({ min: -1, max: 4 }),
    sizes: fc.tuple(...Array(2).fill(fc.option(quantity))),
    firmness,
  })
  .map(({ price, spread, sizes: [bid, offer], firmness }) => ({
    ...firmness,
    bid: bid && { price, quantity: bid },
    offer: offer && { price: price + spread / 2, quantity: offer },
  }));
/** For the price of a quote's counterparty and instrument. */
const itemFor = ({ owner, instrument, currency }, sides) => ({ owner, instrument, currency, ...sides });

const WITHDRAWALS = {
  async tick(h, quote, { sides, toBoth, isOver }) {
    const owners = toBoth ? [0, 1] : [quote.owner];
    const items = owners.map((owner) => itemFor({ ...quote, owner }, sides));
    await h.expectTick(await h.makeTick(items, isOver));
  },
  cancel: (h, quote) => h.expect(h.books.cancel(quote), h.desk, `POST /v1/quotes/${quote.id}/cancel`),
  declineQuote: (h, quote) =>
    h.expect(h.books.cancel(quote, "declined"), h.owners[quote.owner], `POST /v1/quotes/${quote.id}/decline`),
  replace(h, quote, { price }) {
    const [expected, body] = [h.books.replace(quote, price), { price, ttlSeconds: 3600 }];
    return h.expect(expected, h.desk, `POST /v1/quotes/${quote.id}/replace`, body, h.books.quotes.at(-1));
  },
  massCancel: (h, quote, { by }) =>
    h.expect(h.books.massCancel(scopeOf(quote, by)), h.desk, "POST /v1/quotes/cancel", h.scope(scopeOf(quote, by))),
  halt(h, quote, { by }) {
    const [expected, body] = [h.books.halt(scopeOf(quote, by)), { ...h.scope(scopeOf(quote, by)), reason }];
    return h.expect(expected, h.desk, "POST /v1/halts", body, h.books.halts.at(-1));
  },
};

function issueGroup(h, allTerms, request) {
  const expected = h.books.issue(allTerms, request ?? {});
  const quotes = allTerms.map((terms) => ({ ...h.quote(terms), requestId: request?.id }));
  const creates = h.books.quotes.slice(-quotes.length);
  return h.expect(expected, h.desk, "POST /v1/quotes/batch", { quotes, exclusive: true }, creates);
}

async function revoke(h, link) {
  expect((await h.desk.delete(`/v1/links/${link.holder.link.id}`)).status).toBe(200);
  link.revoked = true;
  // A link that the edge does not know makes it read the latest changes at once.
  await h.app.caller(`fql${"0".repeat(28)}`).get("/v1/page");
}

const answering =
  (verb, agreement) =>
  (h, trade, { stale }) => {
    const version = trade.version + Number(stale);
    const expected = h.books.answerTrade(trade, version, agreement);
    return h.expect(expected, h.owners[trade.owner], `POST /v1/trades/${trade.id}/${verb}`, { version });
  };

/** The version that a PUT names. */
const seen = fc.constantFrom("none", "none", "present", "present", "earlier");

function put(h, { owner, instrument, seen }, changes, body) {
  const [thing, path] =
    owner === undefined
      ? [h.books.instruments[instrument], `instruments/${h.instruments[instrument]}`]
      : [h.books.owners[owner], `counterparties/${h.owners[owner].id}`];
  const version = { present: thing.version, earlier: Math.max(thing.version - 1, 0) }[seen];
  return h.expect(h.books.put(thing, version, changes), h.desk, `PUT /v1/${path}`, { version, ...body });
}

/** By name: a weight, the arbitraries of its arguments, and how it runs on the model and the service. */
const COMMANDS = {
  setCredit: [
    2,
    {
      owner: either,
      seen,
      creditLimits: fc.option(fc.record({ USD: fc.nat(40), EUR: fc.nat(40) }, { requiredKeys: ["USD"] })),
    },
    (h, { creditLimits, ...args }) => put(h, args, { creditLimits }, { creditLimits: creditLimits ?? "unlimited" }),
  ],
  suspend: [
    3,
    { owner: either, seen, suspended: fc.nat(2).map((n) => n === 0) },
    (h, { suspended, ...args }) => put(h, args, { suspended }, { suspended }),
  ],
  setLimit: [
    3,
    { instrument: either, seen, limit: fc.option(fc.nat(15)) },
    (h, { limit, ...args }) => put(h, args, { limit }, { positionLimit: limit ?? "unlimited" }),
  ],
  setBound: [
    1,
    { instrument: either, seen, maxPrice: fc.constantFrom(null, 3) },
    (h, { maxPrice, ...args }) => put(h, args, { maxPrice }, { maxPrice: maxPrice ?? "unlimited" }),
  ],
  setSteps: [
    2,
    {
      instrument: either,
      quantityStep: fc.constantFrom(null, 1, 1, 1, 2),
      priceStep: fc.constantFrom(null, null, 0.25, 0.5),
    },
    (h, { instrument, quantityStep, priceStep }) =>
      put(
        h,
        { instrument },
        { quantityStep, priceStep },
        { quantityStep: quantityStep ?? "unlimited", priceStep: priceStep ?? "unlimited" },
      ),
  ],
  setFillLimit: [
    1,
    { owner: either, trades: fc.constantFrom(null, 1, 3) },
    (h, { owner, trades }) =>
      put(h, { owner }, { fillLimit: trades }, { fillLimit: trades ? { trades, seconds: 86_400 } : "unlimited" }),
  ],
  adjust: [
    1,
    {
      instrument: either,
      quantity: fc.oneof(
        quantity,
        quantity.map((n) => -n),
      ),
    },
    (h, { instrument, quantity }) =>
      h.expect(
        h.books.adjust(instrument, quantity),
        h.desk,
        `POST /v1/instruments/${h.instruments[instrument]}/adjustments`,
        { quantity, reason },
      ),
  ],

  issue: [
    10,
    { terms: quoteTerms },
    (h, { terms }) =>
      h.expect(h.books.issue([terms]), h.desk, "POST /v1/quotes", h.quote(terms), h.books.quotes.at(-1)),
  ],
  issueGroup: [
    4,
    { members: fc.array(quoteTerms, { minLength: 2, maxLength: 3 }) },
    (h, { members }) => issueGroup(h, members),
  ],
  issuePair: [
    1,
    { terms: quoteTerms, price },
    (h, { terms, price }) =>
      issueGroup(h, [
        { ...terms, side: "sell" },
        { ...terms, side: "buy", price },
      ]),
  ],
  tick: on("quotes", 9, { sides, toBoth: sometimes, isOver: fc.nat(7).map((n) => n === 7) }, WITHDRAWALS.tick),
  /** It is made now, and only `lateTick` sends it. */
  delayTick: on("quotes", 2, { sides }, (h, quote, { sides }) => h.makeTick([itemFor(quote, sides)])),
  lateTick: on("ticks", 5, {}, (h, tick) => h.expectTick(tick)),
  reuseAsOf: on("ticks", 1, {}, (h, tick) =>
    h.expectTick(
      tick,
      // No other item has this size.
      tick.items.map((item) => ({ ...item, bid: { price: -2, quantity: 11 + h.reuses++ } })),
    ),
  ),
  ask: [
    2,
    { terms },
    (h, { terms }) => {
      const body = { ...h.terms(terms), side: null, price: undefined };
      return h.expect(h.books.ask(terms), h.owners[terms.owner], "POST /v1/requests", body, h.books.requests.at(-1));
    },
  ],
  answer: on("requests", 3, { firmness, price }, (h, request, { firmness, price }) =>
    issueGroup(
      h,
      ["buy", "sell"].map((side) => ({ ...request.terms, ...firmness, side, price })),
      request,
    ),
  ),
  endRequest: on("requests", 1, { byDesk: fc.boolean() }, (h, request, { byDesk }) => {
    const [caller, verb, status] = byDesk
      ? [h.desk, "decline", "declined"]
      : [h.owners[request.terms.owner], "cancel", "cancelled"];
    return h.expect(h.books.endRequest(request, status), caller, `POST /v1/requests/${request.id}/${verb}`);
  }),
  accept: on("quotes", 10, {}, async (h, quote) => {
    const body = { token: quote.token };
    noteTrades([quote], [await h.expect(h.books.accept(quote), h.owners[quote.owner], "POST /v1/accepts", body)]);
  }),
  link: on("quotes", 3, { standing: sometimes }, async (h, quote, { standing }) => {
    if (!standing && h.books.links.some((link) => link.quote === quote && !link.revoked)) return;
    const holder = await (standing ? standingHolder(h.app, h.owners[quote.owner]) : linkHolder(h.app, quote));
    h.books.links.push({ owner: quote.owner, quote: standing ? null : quote, holder });
  }),
  // What a link may do changes, so its requests have no late copies.
  acceptByLink: on("links", 4, { which: back, thenRevoke: fc.boolean() }, async (h, link, { which, thenRevoke }) => {
    const quote = pick(h.books.quotes, which);
    const refusal = h.books.linkRefusal(link, quote);
    let caller = link.holder.accept.bind(link.holder);
    if (thenRevoke && !refusal && isLive(quote)) {
      await whilePaused(h.app, async () => {
        expect((await link.holder.accept(quote, { wait: 0 })).status).toBe(202);
        await revoke(h, link);
      });
      caller = () => h.owners[quote.owner].poll(quote, { wait: 30 });
    }
    const [answer, expected] = [await caller(quote), refusal ?? h.books.accept(quote)];
    expect(inShort(answer)).toBe(expected);
    h.seen.add(`${link.revoked && !refusal ? "acceptThenRevoke" : h.command}: ${expected}`);
    if (!refusal) noteTrades([quote], [answer.body]);
  }),
  revokeLink: on("links", 1, {}, revoke),
  acceptStating: on(
    "quotes",
    4,
    { quantity: fc.constantFrom(null, 1, 1.5, 2, 2.5, 3, 4), wrongSide: sometimes },
    async (h, quote, args) => {
      const stated = {
        quantity: args.quantity,
        ...(args.wrongSide && { side: quote.side === "buy" ? "sell" : "buy" }),
      };
      const body = { token: quote.token, ...stated };
      const isOffStep = quote.status === "open" && quote.divisible && quote.step && stated.quantity % 1 > 0;
      if (isOffStep && stated.quantity < quote.quantity && !stated.side)
        h.seen.add("acceptStating: a part off its step");
      noteTrades(
        [quote],
        [await h.expect(h.books.accept(quote, stated), h.owners[quote.owner], "POST /v1/accepts", body)],
      );
    },
  ),
  acceptBatch: on("quotes", 2, { more: fc.array(back, { maxLength: 4 }) }, async (h, first, { more }) => {
    const quotes = [first, ...more.map((n) => pick(h.books.quotes, n)).filter(({ owner }) => owner === first.owner)];
    const expected = quotes.map((quote) => h.books.accept(quote)).join(" ");
    const accepts = quotes.map(({ token }) => ({ token }));
    noteTrades(
      quotes,
      (await h.expect(expected, h.owners[first.owner], "POST /v1/accepts/batch", { accepts })).results,
    );
  }),
  acceptAsOther: on("quotes", 1, {}, (h, { owner, token }) =>
    h.expect("404 unknown_token", h.owners[1 - owner], "POST /v1/accepts", { token }),
  ),
  cancel: on("quotes", 1, {}, WITHDRAWALS.cancel),
  declineQuote: on("quotes", 1, {}, WITHDRAWALS.declineQuote),
  replace: on("quotes", 2, { price }, WITHDRAWALS.replace),
  replaceBatch: on("quotes", 2, { price, more: fc.array(back, { maxLength: 2 }) }, (h, first, { price, more }) => {
    const olds = [first, ...more.map((n) => pick(h.books.quotes, n))];
    const before = h.books.quotes.length;
    const expected = olds
      .map((old) => h.books.replace(old, price).replace("201", "open").replace("409 ", ""))
      .join(" ");
    const replacements = olds.map(({ id }) => ({ id, price, ttlSeconds: 3600 }));
    return h.expect(expected, h.desk, "POST /v1/quotes/replace", { replacements }, h.books.quotes.slice(before));
  }),
  massCancel: on("quotes", 1, { by }, WITHDRAWALS.massCancel),
  halt: on("quotes", 1, { by }, WITHDRAWALS.halt),
  lift: on("halts", 6, {}, (h, halt) => h.expect(h.books.lift(halt), h.desk, `POST /v1/halts/${halt.id}/lift`)),
  acceptThenWithdraw: on(
    "quotes",
    3,
    { how: fc.constantFrom("tick", ...Object.keys(WITHDRAWALS)), price, by, sides },
    async (h, quote, { how, ...args }) => {
      if (!isLive(quote)) return;
      const owner = h.owners[quote.owner];
      await whilePaused(h.app, async () => {
        expect((await owner.accept(quote, { wait: 0 })).status).toBe(202);
        quote.waiting = true;
        await WITHDRAWALS[how](h, quote, args);
      });
      quote.waiting = false;
      noteTrades([quote], [await h.expect(h.books.accept(quote), owner, `GET /v1/accepts/${quote.id}`)]);
    },
  ),
  expireQuote: on("quotes", 1, { final: fc.boolean() }, async (h, quote, { final }) => {
    if (!isLive(quote)) return;
    quote.status = final ? "expired" : "closing";
    await (final ? reachFinalAt : reachExpiry)(h.app, quote);
    // This ends it at once, where the worker would take its time.
    if (final) await h.expect("409 wrong_state", h.desk, `POST /v1/quotes/${quote.id}/cancel`);
  }),

  amend: on(
    "trades",
    7,
    {
      stale: sometimes,
      override: sometimes,
      changes: fc.oneof(fc.record({ price }), fc.record({ quantity }), fc.record({ price, quantity })),
    },
    (h, trade, { stale, changes, override }) => {
      const version = stale ? Math.max(trade.version - 1, 1) : trade.version;
      return h.expect(h.books.revise(trade, version, changes, override), h.desk, `POST /v1/trades/${trade.id}/amend`, {
        version,
        ...changes,
        reason,
        override,
      });
    },
  ),
  amendBack: on("trades", 2, {}, async (h, trade) => {
    if (trade.agreement === "agreed" || !trade.agreedTo) return;
    const [[quantity, price], { version }] = [trade.agreedTo.split(" at ").map(Number), trade];
    const expected = h.books.revise(trade, version, { quantity, price });
    await h.expect(expected, h.desk, `POST /v1/trades/${trade.id}/amend`, { version, quantity, price, reason });
  }),
  bookByDesk: [
    4,
    { terms, override: fc.boolean() },
    (h, { terms, override }) => {
      const deal = { ...terms, override };
      const body = { ...h.terms(terms), counterpartyId: h.owners[terms.owner].id, reason, override };
      return h.expect(h.books.bookByDesk(deal), h.desk, "POST /v1/trades", body, deal.trade);
    },
  ],
  affirm: on("trades", 2, { stale: sometimes }, answering("affirm", "agreed")),
  dispute: on("trades", 5, { stale: sometimes }, answering("dispute", "disputed")),
  allocate: on("trades", 1, {}, (h, trade) => {
    const body = {
      version: trade.version,
      allocations: [0.25, trade.quantity - 0.25].map((quantity, i) => ({ account: `fund-${i}`, quantity })),
    };
    return h.expect(
      h.books.revise(trade, trade.version, { allocated: true }),
      h.desk,
      `POST /v1/trades/${trade.id}/allocate`,
      body,
    );
  }),
  cancelTrade: on("trades", 1, {}, (h, trade) =>
    h.expect(h.books.close(trade, "cancelled"), h.desk, `POST /v1/trades/${trade.id}/cancel`, { reason }),
  ),
  settle: on("trades", 1, {}, (h, trade) =>
    h.expect(h.books.close(trade, "settled"), h.desk, `POST /v1/trades/${trade.id}/settle`),
  ),
  settleMany: on(
    "trades",
    2,
    { stale: sometimes, stray: fc.option(back, { freq: 2 }) },
    (h, trade, { stale, stray }) => {
      const named = withFellows(h.books, trade);
      if (stale) named.at(-1)[1]++;
      // It may be another's, in another currency, closed, or named already.
      const other = stray !== null && stray % 2 === 1 && pick(h.books.trades, stray);
      if (other) named.push([other, other.version]);
      return h.expect(h.books.settle(trade, named), h.desk, "POST /v1/settlements", h.settlement(trade, named), {});
    },
  ),
  raceToSettle: on("trades", 1, { price, first: fc.nat(2) }, async (h, trade, { price, first }) => {
    const [named, { version }] = [withFellows(h.books, trade), trade];
    if (trade.status !== "booked" || named.some(([{ agreement }]) => agreement === "disputed")) return;
    const settle = (named) => ["/v1/settlements", h.settlement(trade, named), () => h.books.settle(trade, named)];
    const amend = [
      `/v1/trades/${trade.id}/amend`,
      { version, price, reason },
      () => h.books.revise(trade, version, { price }),
    ];
    const racers = [settle(named), settle(named.toReversed())].toSpliced(first, 0, amend);
    const answers = (await Promise.all(racers.map(([path, body]) => h.desk.post(path, body)))).map(inShort);
    // All name one version of one trade, so one wins, and the model follows that one.
    const winners = racers.filter((_, i) => !answers[i].startsWith("409"));
    expect(winners, answers.join()).toHaveLength(1);
    expect(answers).toContain(winners[0][2]());
    h.seen.add("raceToSettle: one won");
  }),

  place: [
    5,
    { terms },
    (h, { terms }) =>
      h.expect(h.books.place(terms), h.owners[terms.owner], "POST /v1/orders", h.terms(terms), h.books.orders.at(-1)),
  ],
  match: on("orders", 5, { price: fc.option(price, { freq: 2 }) }, async (h, order, { price }) => {
    const expected = h.books.match(order, price ?? order.price);
    noteTrades(
      [order],
      [await h.expect(expected, h.desk, `POST /v1/orders/${order.id}/match`, price === null ? {} : { price })],
    );
  }),
  cancelInstrument: [1, { instrument: either }, (h, scope) => WITHDRAWALS.massCancel(h, scope, { by: ["instrument"] })],
  decline: on("orders", 1, {}, (h, order) =>
    h.expect(h.books.end(order, "declined"), h.desk, `POST /v1/orders/${order.id}/decline`),
  ),
  cancelOrder: on("orders", 1, {}, (h, order) =>
    h.expect(h.books.end(order, "cancelled"), h.owners[order.owner], `POST /v1/orders/${order.id}/cancel`),
  ),
  expireOrder: on("orders", 1, {}, async (h, order) => {
    if (order.status !== "pending") return;
    h.books.end(order, "expired");
    await reachOrderExpiry(h.app, order);
    await h.expect("409 wrong_state", h.desk, `POST /v1/orders/${order.id}/match`);
  }),

  lateCopy: [8, { n: fc.nat(100) }, (h, { n }) => h.lateCopy((sent) => pick(sent, n))],
  compareTotals: [2, {}, (h) => h.expectSameTotals()],
};

/** One step of a history, as plain data, so that a failure prints as a list that can be read. */
export const step = fc.oneof(
  ...Object.entries(COMMANDS).map(([command, [weight, args]]) => ({
    weight,
    arbitrary: fc.record(
      { command: fc.constant(command), copies: fc.constantFrom(1, 1, 1, 2, 3), ...args },
      { noNullPrototype: true },
    ),
  })),
);

export function runStep(history, { command, copies, ...args }) {
  const [, , run] = COMMANDS[command];
  return run(Object.assign(history, { command, copies }), args);
}
