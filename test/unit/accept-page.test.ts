import { expect, test } from "vitest";
import { wantedReceipts, withCopies } from "../../src/web/accept/browser/copies.ts";
import { firstFacts } from "../../src/web/accept/browser/facts.ts";
import { parseLink } from "../../src/web/accept/browser/link.ts";
import { StoredTap } from "../../src/web/accept/browser/tap.ts";
import { viewOf } from "../../src/web/accept/browser/view.ts";

const NOW = Date.parse("2030-01-31T09:30:00Z");
const at = (seconds) => new Date(NOW + seconds * 1000).toISOString();

const GOODS = { instrument: "COPPER", currency: "EUR", unit: "kg", reference: null, groupId: "g" };
const offer = (id, terms) => ({
  ...{ ...GOODS, id, status: "open", side: "sell", quantity: "1000", price: "8", token: `token ${id}` },
  ...{ description: null, expiresAt: at(60), minQuantity: null, quantityStep: null, asOf: null, ...terms },
});
const [sell, buy] = [offer("1"), offer("2", { side: "buy", price: "9" })];
const ended = (one, status) => ({ ...one, status, token: undefined });
const part = offer("1", { minQuantity: "100", quantityStep: "50" });
/** Two ticks of a price, and another instrument's. */
const [first, moved] = [
  offer("1", { asOf: at(-9), groupId: null }),
  offer("3", { asOf: at(0), groupId: null, price: "7" }),
];
const brass = offer("4", { asOf: at(0), groupId: null, instrument: "BRASS" });

function tradeOf({ id, side, price, groupId }, quantity = "1000", more = {}) {
  const times = { bookedAt: at(-120), updatedAt: at(-120) };
  return {
    ...GOODS,
    ...times,
    id: "t",
    version: 1,
    status: "booked",
    agreement: "agreed",
    quoteId: id,
    groupId,
    side,
    price,
    quantity,
    offered: "1000",
    booked: { quantity, price },
    ...more,
  };
}
const waits = ({ id }, quantity = "1000") => [{ quoteId: id, quantity }];
const rejected = (one, reason) => [{ offer: ended(one, "rejected"), reason, decidedAt: at(-1) }];
const accept = (one, quantity) => ({ kind: "accept", quoteIds: [one.id], quantity, offer: one });
const decline = (...offers) => ({ kind: "decline", quoteIds: offers.map(({ id }) => id) });

const EMPTY = {
  account: "Small",
  incomplete: false,
  offers: [],
  pending: [],
  rejections: [],
  trades: [],
  balances: [],
};
const toQuote = (read, rest) => ({ page: { ...EMPTY, standing: false, quoteId: "1", ...read }, ...rest });
const standing = (read, rest) => ({ page: { ...EMPTY, standing: true, quoteId: null, ...read }, ...rest });

const viewGiven = (facts) => viewOf({ ...firstFacts("Acme"), readAt: NOW, ...facts }, NOW);

/** The top of the page, and then in brackets each thing that can be tapped towards a trade. */
function said(facts) {
  const view = viewGiven(facts);
  const { accept: button } = view.actions ?? {};
  const rows = [...(view.choices ?? []), ...(view.lists?.prices ?? [])].map(({ lines }) => lines.slice(0, 2).join(" "));
  const label = button && `${button.label}: ${button.action?.kind ?? "disabled"}`;
  return [view.title, view.message, `[${[...rows, label].filter(Boolean).join(" | ")}]`].filter(Boolean).join(" / ");
}

// biome-ignore format: a table
const CASES = [
  ["nothing read", {}, /^Loading.* \[\]$/],
  ["a stored tap, and nothing read", { tap: accept(sell) }, /^Not confirmed yet .*sending.* \[\]$/],
  ["its outcome, and nothing read", { tap: accept(sell), answer: { status: "accepted", trade: tradeOf(sell) } }, /^Trade confirmed/],
  ["a link that is refused", { refused: true }, /^This link does not work/],
  ["the same, after a tap", toQuote({ offers: [sell] }, { tap: accept(sell), refused: true }), /^Not confirmed .*may have gone through.* \[\]$/],
  ["one offer", toQuote({ offers: [sell] }), /^An offer from Acme \/ \[Accept and sell 1,000 kg at 8 EUR: accept\]$/],
  ["a part, not yet typed", toQuote({ offers: [part] }), /\[Accept and sell: disabled\]$/],
  ["a part off its step", toQuote({ offers: [part] }, { input: { typed: "120" } }), /\[Accept and sell: disabled\]$/],
  ["a part on its step", toQuote({ offers: [part] }, { input: { typed: "150" } }), /\[Accept and sell 150 kg at 8 EUR: accept\]$/],
  ["one side cancelled", toQuote({ offers: [ended(sell, "cancelled"), buy] }), /^This offer was cancelled .*still stands.* \[Buy at 9 EUR [^|]*\]$/],
  ["and the other undecided", toQuote({ offers: [ended(sell, "cancelled"), { ...buy, status: "closing" }], pending: waits(buy) }), /^Not confirmed yet .* \[\]$/],
  ["and the other traded", toQuote({ offers: [ended(sell, "cancelled"), ended(buy, "accepted")], trades: [tradeOf(buy)] }), /^Trade confirmed/],
  ["and the other refused", toQuote({ offers: [sell], rejections: rejected(buy, "credit_limit") }), /^Not accepted .*credit limit.*to buy.* \[Sell at 8 EUR [^|]*\]$/],
  ["all ended", toQuote({ offers: [ended(sell, "cancelled")] }), /^This offer was cancelled \/ No trade was made/],
  ["a rejection newer than its quote's read", toQuote({ offers: [sell], rejections: rejected(sell, "replaced") }), /^Fetching the result \/ \[\]$/],
  ["a tapped quote that the read lacks", standing({ offers: [moved] }, { tap: accept(first) }), /^Not confirmed yet .* \[\]$/],
  ["and whose token is unknown", standing({}, { tap: accept(first), answer: "unknown_token" }), /^Not confirmed .*may have gone through/],
  ["expired by this clock alone", toQuote({ offers: [{ ...sell, expiresAt: at(0) }] }), /may still go through.* \[\]$/],
  ["expired on the server", toQuote({ offers: [{ ...sell, expiresAt: at(0), status: "closing" }] }), /^This offer has expired \/ It can no longer/],
  ["a tap behind another part", toQuote({ offers: [part], pending: waits(part, "400") }, { tap: accept(part, "700") }), /earlier accept, to sell 400 kg.*yours to sell 700 kg/],
  ["a tap behind the other side", toQuote({ offers: [sell, buy], trades: [tradeOf(buy)] }, { tap: accept(sell) }), /^An earlier accept stands \/ It was to buy 1,000 kg at 9/],
  ["a decline on its way", toQuote({ offers: [sell] }, { tap: decline(sell), answer: "arrived" }), /^Decline not confirmed yet/],
  ["a decline that met a new price", toQuote({ quoteId: "3", offers: [moved, ended(first, "replaced")] }, { tap: decline(first) }), /^A new price came first .*at 7 EUR: accept\]$/],
  ["a receipt while reads fail", toQuote({ trades: [tradeOf(sell)] }, { readAt: NOW - 31_000, failing: { read: true } }), /^This receipt may be out of date/],
  ["a receipt while a read is slow", toQuote({ trades: [tradeOf(sell)] }, { readAt: NOW - 31_000 }), /^Trade confirmed/],
  ["prices", standing({ offers: [moved, brass] }), /^Acme \/ For Small \/ \[BRASS Sell at 8 EUR per kg \| COPPER Sell at 7 EUR per kg\]$/],
  ["another phone's accept undecided", standing({ offers: [{ ...first, status: "closing" }, moved, brass], pending: waits(first) }), /\[BRASS Sell at 8 EUR per kg \| COPPER Not confirmed yet\]$/],
  ["the same, with that price chosen", standing({ offers: [{ ...first, status: "closing" }, moved], pending: waits(first) }, { input: { chosen: moved } }), /^Not confirmed yet .* \[\]$/],
  ["a chosen price that moves", standing({ offers: [moved, brass] }, { input: { chosen: first } }), /\[Accept and sell 1,000 kg at 7 EUR: accept\]$/],
  ["a chosen price that is pulled", standing({ offers: [brass] }, { input: { chosen: first } }), /^This offer has ended \/ If a new price comes.* \[\]$/],
  ["a tap that a tick beat", standing({ offers: [moved, ended(first, "replaced")] }, { tap: accept(first), input: { chosen: first } }), /^The price moved first .*at 8 EUR made no trade.*at 7 EUR: accept\]$/],
  ["a tap that beat a tick", standing({ offers: [moved], trades: [tradeOf(first)] }, { tap: accept(first) }), /^Trade confirmed .* \[\]$/],
  ["a like trade 2 minutes ago", standing({ offers: [moved], trades: [tradeOf(first)] }, { input: { chosen: moved } }), /\[Accept and sell 1,000 kg at 7 EUR: input\]$/],
  ["once that has been asked", standing({ offers: [moved], trades: [tradeOf(first)] }, { input: { chosen: moved, asking: "t" } }), /\[Yes, sell another 1,000 kg at 7 EUR: accept\]$/],
  ["a like trade 10 minutes ago", standing({ offers: [moved], trades: [tradeOf(first, "5", { bookedAt: at(-600) })] }, { input: { chosen: moved } }), /at 7 EUR: accept\]$/],
  ["a trade on the other side", standing({ offers: [moved], trades: [tradeOf(buy)] }, { input: { chosen: moved } }), /at 7 EUR: accept\]$/],
];

test.for(CASES)("the page, given %s", ([, facts, expected]) => expect(said(facts)).toMatch(expected));

const booked = tradeOf(sell);
const change = { agreed: { version: 1, quantity: "1000", price: "8" }, reasons: ["Weighed"] };
const heavier = { ...booked, version: 2, quantity: "5000", agreement: "unconfirmed", change };
const [disputed, affirmed] = [
  { ...heavier, agreement: "disputed", change: { ...change, objection: "Too much" } },
  { ...heavier, agreement: "agreed", change: undefined },
];
const byDesk = { ...booked, quoteId: null, agreement: "unconfirmed", change: { agreed: null, reasons: ["By phone"] } };
const doubled = { ...booked, price: "16", booked: { quantity: "1000", price: "16" } };
const copiesOf = (...trades) =>
  withCopies(
    {},
    trades.map((trade, keptAt) => ({ trade, keptAt, rebookedFrom: trade.rebookedFrom })),
  );
/** Kept before the latest read began. */
const kept = (...trades) => ({ copies: copiesOf(...trades), compared: { copies: copiesOf(...trades) } });
const replied = (kind, more) => ({ replies: { t: { kind, tradeId: "t", version: 2, ...more } } });
const STALE = { refusal: { code: "version_conflict" } };
const withTrade = (trade, rest) => toQuote({ trades: [trade] }, rest);
const rebooked = { ...booked, id: "u", rebookedFrom: "t" };
/** The books have only the last of these kept trades. */
const restored = (input, ...trades) => standing({ trades: trades.slice(-1) }, { input, ...kept(booked, ...trades) });
const UNSTORED = { copies: { t: [{ trade: booked, keptAt: 0, isUnstored: true }] } };

test("a balance says what it leaves out, and one that is all disputed gives no sum", () => {
  const balances = [
    { currency: "EUR", amount: "0", trades: 0, disputed: 2 },
    { currency: "GBP", amount: "63.11", trades: 1, disputed: 1 },
  ];
  expect(viewGiven(standing({ balances })).lists.balances).toEqual([
    ["Disputed in EUR, and not counted", "2 trades"],
    ["You owe", expect.stringContaining("63.11")],
    ["Disputed in GBP, and not counted", "1 trade"],
  ]);
});

/** The top of the page, its notice and what has changed, and then in brackets each answer that can be sent. */
function saidOfTrades(facts) {
  const { title, message, notice, changes = [], receipts = [], actions = {} } = viewGiven(facts);
  const answers = [actions.accept, actions.decline, actions.toggle]
    .filter(Boolean)
    .map(({ label, action }) => [label, action.version, action.reason].filter(Boolean).join(": "));
  const rows = [notice?.lines ?? [], ...changes, ...receipts.map(({ lines }) => lines)].map((row) => row.join(" "));
  return [title, message, ...rows, `[${answers.join(" | ")}]`].filter(Boolean).join(" / ").replaceAll("\n", " ");
}

// biome-ignore format: a table
const TRADE_CASES = [
  ["an amendment", withTrade(heavier), /^Acme changed this trade \/ You accepted 1,000 kg at 8 EUR. Agree or dispute below. \/ Quantity was 1,000 kg now 5,000 kg \/ Total was 8,000 EUR now 40,000 EUR \/ Reason Weighed \/ \[Agree to sell 5,000 kg at 8 EUR: 2 \| Dispute\]$/],
  ["one after an agreed one", withTrade({ ...heavier, version: 3, price: "7", change: { agreed: { version: 2, quantity: "5000", price: "8" }, reasons: [] } }), /You last agreed to 5,000 kg at 8 EUR.* \/ Price was 8 EUR now 7 EUR (?!.*Reason)/],
  ["one that has been settled", withTrade({ ...heavier, version: 3, status: "settled" }), /you can still answer.*EUR: 3 \| Dispute\]$/],
  ["a cancel", withTrade({ ...heavier, quantity: "1000", status: "cancelled" }), /^Acme cancelled this trade .*\[Agree to cancel 1,000 kg at 8 EUR: 2 \| Dispute\]$/],
  ["the desk's own booking", standing({ trades: [byDesk] }, { input: { tradeId: "t" } }), /^Acme booked a trade .*not agreed to it.* \/ Reason By phone \/ \[Agree to sell/],
  ["a reason being typed", withTrade(heavier, { input: { asking: "dispute", reason: " Too\0 much\ud83d " } }), /\[Yes, dispute: 2: Too much \| Go back\]$/],
  ["a dispute", withTrade(disputed), /^You dispute this trade .*cannot be settled.*Your reason Too much \/ \[Agree to sell [^|]*\]$/],
  ["an agreed amendment", withTrade(affirmed), /^Trade confirmed, with changes .* \[\]$/],
  ["an answer on its way", withTrade(heavier, replied("affirm")), /^Your agreement is not confirmed yet .*not known yet.* \[\]$/],
  ["and a link that has stopped", withTrade(heavier, { ...replied("dispute"), refused: true }), /not known whether your answer arrived.* \[\]$/],
  ["and a read that shows it", withTrade(disputed, replied("dispute")), /^You dispute this trade \/ You accepted/],
  ["a stale answer, and the old terms", withTrade(heavier, replied("affirm", STALE)), /fetching the new terms.* \[\]$/],
  ["and the new terms", withTrade({ ...heavier, version: 3, quantity: "6000" }, replied("affirm", STALE)), /changed again as you answered.*\[Agree to sell 6,000 kg at 8 EUR: 3 /],
  ["a dispute that an affirm beat", withTrade(affirmed, replied("dispute")), /^Your dispute does not stand .* \[\]$/],
  ["an answer that is refused", withTrade(heavier, replied("affirm", { refusal: { code: "not_found", message: "No." } })), /not taken: No\..*\[Agree/],
  ["an amendment, and a link that has stopped", withTrade(heavier, { refused: true }), /^This receipt may be out of date .* \[\]$/],
  ["nothing to answer", standing({ trades: [booked] }, kept(booked)), /Your receipts Kept for 1 trade/],
  ["something to answer", standing({ trades: [heavier, { ...byDesk, id: "s" }, { ...disputed, id: "r" }] }), /\/ 2 trades await your answer/],
  ["a price doubled in the books", withTrade(doubled, { copies: copiesOf(booked) }), /^The books differ from your receipt .*version 1 says .* at 8 EUR\. Of that same version.* at 16 EUR/],
  ["and a receipt of that too", standing({ trades: [doubled] }, kept(booked, doubled)), /1 trade differs from your receipts/],
  ["and then put right", withTrade(booked, kept(booked, doubled)), /^Trade confirmed/],
  ["and then settled", withTrade({ ...doubled, version: 2, status: "settled" }, kept(booked)), /^The books differ/],
  ["agreed terms that were rewritten", withTrade({ ...heavier, version: 3, change: { ...change, agreed: { version: 2, quantity: "4000", price: "8" } } }, kept(affirmed)), /^The books differ .*version 2/],
  ["an honest amendment of a kept trade", withTrade(heavier, kept(booked, heavier)), /^Acme changed this trade/],
  ["books that have gone back", withTrade(booked, kept(booked, heavier)), /^The books differ .*gone back to version 1/],
  ["a receipt newer than the read", withTrade(booked, { ...kept(booked), copies: copiesOf(booked, heavier) }), /^Trade confirmed/],
  ["a trade that a restore lost", toQuote({ offers: [ended(sell, "cancelled")] }, kept(booked)), /^The books no longer show this trade/],
  ["the same, before a read can tell", toQuote({ offers: [sell] }, { copies: copiesOf(booked) }), /^Your kept receipt .*not known yet\. \/ \[\]$/],
  ["the same, on a standing link", standing({ listedFrom: "s" }, kept(booked)), /1 trade differs from your receipts/],
  ["a lost trade that was rebooked", restored({}, rebooked), /Your receipts Kept for 2 trades/],
  ["its row", restored({ receipts: 50 }, rebooked), /Confirmed \/ Sold .* Booked again as a new trade/],
  ["its receipt", restored({ tradeId: "t" }, rebooked), /^This trade was booked again .*as trade u\./],
  ["one rebooked on other terms", restored({}, { ...rebooked, price: "7", booked: { quantity: "1000", price: "7" } }), /1 trade differs/],
  ["one rebooked, and lost again", standing({}, kept(booked, rebooked)), /2 trades differ/],
  ["and rebooked again", restored({}, rebooked, { ...rebooked, id: "v" }), /Your receipts Kept for 3 trades/],
  ["a kept trade too old to be listed", standing({ listedFrom: "u" }, kept(booked)), /Your receipts Kept for 1 trade/],
  ["receipts, and a link that has stopped", { refused: true, ...kept(booked) }, /^This link does not work .*Your receipts Kept for 1 trade/],
  ["their list, over a tap in doubt", { refused: true, tap: accept(buy), input: { receipts: 50 }, ...kept(booked) }, /^Your receipts .*Sold 1,000 kg of COPPER at 8 EUR .* Kept receipt/],
  ["one of them, with the stores down", { failing: { read: true }, input: { receipts: 50, tradeId: "t" }, ...kept(heavier) }, /^Your kept receipt .*not known yet\. \/ \[\]$/],
  ["more than the list has room for", { input: { receipts: 1 }, ...kept(booked, { ...booked, id: "s" }) }, /Kept receipt \/ Show older receipts/],
  ["a receipt that storage refused", withTrade(booked, UNSTORED), /^Trade confirmed .*full or blocked/],
  ["the same, on a standing link's list", standing({ trades: [booked] }, UNSTORED), /This phone cannot keep receipts/],
];

test.for(TRADE_CASES)("the page, given %s", ([, facts, expected]) => expect(saidOfTrades(facts)).toMatch(expected));

test("the receipts to fetch are each trade as it stands, and then a few of its versions", () => {
  const trades = [disputed, { ...booked, id: "s", version: 900 }, { ...booked, id: "r" }];
  const wanted = wantedReceipts(trades, copiesOf(booked, heavier, trades[2]));
  expect(wanted.map(({ id, version }) => id + version).join(" ")).toBe("t2 s900 s1 s899 s898 s897 s896");
});

const ID = "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04";
const SECRET = `fql${"a1".repeat(14)}`;
const LEGACY = `fql_${ID}_AAAAAAAAAA-_bbbbbbbbbb_small_co`;

test.for([
  [`/accept/#${SECRET}`, SECRET],
  [`/accept/%23${SECRET}`, SECRET],
  [`/accept/%2523${SECRET}?utm_source=mail`, SECRET],
  [`/accept/${SECRET}`, SECRET],
  [`/accept#${SECRET.toUpperCase()}).`, SECRET],
  [`//accept/${ID}/\\#${SECRET.slice(0, 9)}%0A${SECRET.slice(9)}Thanks`, SECRET],
  [`/accept/${ID}%23${LEGACY.replaceAll("_", "%5C_")}.`, LEGACY],
  [`/accept/${ID}#${LEGACY.replace("_", "").replace("_", "")}`, LEGACY],
  [`/accept/#${SECRET.slice(0, -1)}`, undefined],
])("the link %s", ([path, secret]) => {
  for (const prefix of ["", "/accept/fq"]) {
    const link = parseLink(`https://desk.example${prefix}${path}`);
    expect(link && [link.apiUrl, link.secret]).toEqual(secret && [`https://desk.example${prefix}`, secret]);
  }
});

test("a tap that release 0.2.0 stored is sent under its own link alone, and no secret is stored", () => {
  const items = new Map();
  const storage = {
    getItem: (key) => items.get(key),
    setItem: items.set.bind(items),
    removeItem: items.delete.bind(items),
  };
  const [own, other] = [LEGACY, SECRET].map((secret) => new StoredTap({ secret, quoteId: ID }, () => storage));
  const tap = { kind: "accept", quoteIds: [ID], quantity: "4" };
  items.set(`firmquote:tap:${ID}`, `${own.key.split(":")[2]} ${JSON.stringify(tap)} `);
  expect([own.read(), other.read()]).toEqual([tap, undefined]);
  own.forget(tap);
  own.save(accept({ ...sell, secret: LEGACY }));
  expect(items.size).toBe(1);
  expect(JSON.stringify([...items])).not.toContain("fql");
});
