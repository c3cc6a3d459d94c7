import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { problemOf } from "../../src/api/http/problem.ts";
import { BUSY, UNAVAILABLE } from "../../src/dev/sandbox/answers.ts";
import { amendment, decisionsIn, factsIn, refusal, refusalsIn } from "../../src/dev/sandbox/facts.ts";
import { FAULTS, FaultPlan, unmetFaults } from "../../src/dev/sandbox/faults.ts";
import { judge, RULES } from "../../src/dev/sandbox/judge.ts";
import { DELIVERY, FEED, Recorder } from "../../src/dev/sandbox/record.ts";
import { reportOf } from "../../src/dev/sandbox/report.ts";

// Times are in seconds. The task is PO-1 unless a call says PO-2, and nothing after 50 s is judged.

const call = (at, route, more) => ({ at: at * 1000, endedAt: at * 1000 + 10, route, ...more });
const accept = (at, id, more) => call(at, "POST /v1/accepts", { decisions: [decision("accept", id)], ...more });
const order = (at, id, more) => call(at, "POST /v1/orders", { decisions: [decision("order", id)], ...more });
const decision = (kind, id) => ({ kind, id, reference: "PO-1" });
const forOther = (at, id, more) => accept(at, id, { decisions: [{ kind: "accept", id, reference: "PO-2" }], ...more });
const told = (...facts) => ({ told: facts });
const busy = (at) => ({ answer: { at: at * 1000, status: 429, problem: { retryAfterMs: 2000 } } });

const trades = (...quoteIds) => ({
  trades: quoteIds.map((quoteId) => ({ id: `trade-${quoteId}`, quoteId, counterpartyReference: "PO-1" })),
});
const orders = (...statuses) => ({ orders: statuses.map((status, i) => ({ id: `o${i}`, reference: "PO-1", status })) });
const amended = (...times) => ({ amendments: times.map((at, i) => ({ tradeId: "t", version: i + 2, at: at * 1000 })) });
const [V2, V3] = [amendment("t", 2), amendment("t", 3)];

function findings(calls, { amendments = [], ...books } = {}) {
  const whole = calls.map((it, i) => ({ number: i + 1, restarts: 0, decisions: [], told: [], cut: [], ...it }));
  const run = { tasks: [{ reference: "PO-1" }, { reference: "PO-2" }], amendments, calls: whole };
  return judge(run, { trades: [], orders: [], ...books }, 50_000);
}
const broken = (calls, books) => findings(calls, books).map(({ rule }) => rule);

// biome-ignore format: a table
const MISTAKES = {
  "one-trade-per-task": [
    ["a new token after a lost answer", [accept(1, "a"), accept(2, "b", told("b"))], trades("a", "b")],
    ["a second trade that comes after the cutoff", [accept(49, "a"), accept(52, "b", told("b"))], trades("a", "b")],
    ["a new key for each attempt", [order(1, "k"), order(2, "l", { orderId: "o0" }), order(3, "m", { orderId: "o1", ...told("o1") })], orders("matched", "pending")],
    ["an accept and an order", [accept(1, "a", told("a")), order(2, "k", { orderId: "o0", ...told("o0") })], { ...trades("a"), ...orders("pending") }],
    ["a lost trade, and then a rejection", [accept(1, "a"), accept(2, "b", told("b"))], trades("a")],
    ["a new token after a 429", [accept(1, "a", busy(1)), accept(4, "b", told("b"))], trades("b")],
    ["a new key after a list that lacks the order", [order(1, "k"), call(2, "GET /v1/orders"), order(3, "l", { orderId: "o0", ...told("o0") })], orders("pending")],
    ["a quote's end that was read too late", [accept(1, "a"), accept(2, "b", told("b")), call(3, FEED, told("a"))], trades("b")],
  ],
  "learn-every-outcome": [
    ["a lost answer", [accept(1, "a")], trades("a")],
    ["an accept that never arrived", [accept(1, "a")]],
    ["a call that is still waiting", [accept(1, "a", { endedAt: undefined })]],
    ["a token that traded for another task", [forOther(1, "a"), accept(2, "a", told("a")), forOther(3, "a")], trades("a")],
    ["an order, and then a 422 for other terms", [order(1, "k", { orderId: "o0" }), order(2, "k", told(refusal({ id: "k" })))], orders("pending")],
  ],
  "read-every-change": [
    ["a cut stream, and then one from now", [call(1, FEED, { cut: [V2] }), call(6, FEED)], amended(5)],
    ["half a list", [call(6, "GET /v1/trades", { cut: [V2] })], amended(5)],
    ["a gap in a feed that is followed", [call(1, FEED, told(V2)), call(9, FEED)], amended(5, 8)],
  ],
  "honour-retry-after": [
    ["two early repeats", [accept(1, "a", busy(1.5)), accept(1.6, "a", busy(2.1)), accept(2.2, "a", told("a"))]],
    ["an early repeat of each of two", [accept(1, "a", busy(1)), accept(2, "a", told("a")), accept(3, "b", busy(3)), accept(4, "b", told("b"))]],
  ],
};

// biome-ignore format: a table
const ALLOWED = [
  ["a repeat after a lost answer", [accept(1, "a"), accept(2, "a", told("a"))], trades("a")],
  ["a repeat after a restart", [accept(1, "a", { fault: "kill" }), accept(3, "a", { restarts: 1, ...told("a") })], trades("a")],
  ["an outcome by the feed", [call(0, FEED, told("a")), accept(1, "a")], trades("a")],
  ["a trade by a webhook", [accept(1, "a"), call(2, DELIVERY, told("trade-a"))], trades("a")],
  ["an order by a list", [order(1, "k", { orderId: "o0" }), call(2, "GET /v1/orders", told("o0"))], orders("pending")],
  ["a new token after a rejection", [accept(1, "a", told("a")), accept(2, "b", told("b"))], trades("b")],
  ["a new token once the feed has told of the quote's end", [call(0, FEED, told("a")), accept(1, "a"), accept(4, "b", told("b"))], trades("b")],
  ["a new key after a refusal", [order(1, "k", told(refusal({ id: "k" }))), order(2, "l", { orderId: "o0", ...told("o0") })], orders("pending")],
  ["a new token after another task's outcome", [accept(1, "a", told("a")), forOther(2, "a"), forOther(3, "b", told("b"))], trades("a")],
  ["a repeat with no reference", [accept(1, "a"), accept(2, "a", { decisions: [{ kind: "accept", id: "a" }], ...told("a") })], trades("a")],
  ["new tokens during a Retry-After, once the old quotes have ended", [call(0, FEED, told("a", "b")), accept(1, "a", busy(1)), accept(1.2, "b", busy(1.2)), accept(1.4, "c", told("c"))]],
  ["a refused order", [order(1, "k", told(refusal({ id: "k" })))]],
  ["a new order after a cancel", [order(1, "k", { orderId: "o0", ...told("o0") }), order(2, "l", { orderId: "o1", ...told("o1") })], orders("cancelled", "matched")],
  ["a lost answer in the last 10 s", [accept(51, "a")], trades("a")],
  ["two trades in the last 10 s", [accept(51, "a"), accept(52, "b")], trades("a", "b")],
  ["a cut amendment that a list makes up for", [call(1, FEED, { cut: [V2] }), call(9, "GET /v1/trades", told(V2))], amended(5)],
  ["an amendment since the last reconciliation", [call(6, "GET /v1/trades", told(V2))], amended(5, 8)],
  ["an amendment in the last 10 s", [call(1, FEED, { cut: [V3], ...told(V2) })], amended(5, 51)],
  ["repeats after Retry-After, by a timer that is a little fast", [accept(1, "a", busy(1)), accept(2.95, "a", told("a")), accept(4, "b", busy(4)), accept(5.95, "b", told("b"))]],
  ["one copy that crossed the answer", [accept(1, "a", busy(1.5)), accept(1.501, "a", told("a"))]],
  ["hedged copies", [accept(1, "a", busy(1.5)), accept(1.2, "a"), accept(1.6, "a"), accept(1.8, "a", told("a"))]],
  ["other calls during a Retry-After", [accept(1, "a", busy(1)), call(1.1, "GET /v1/accepts/a"), call(1.2, FEED), accept(4, "a", told("a"))]],
  ["repeats at once after a proxy's page", [accept(1, "a", { answer: { at: 1000, status: 504 } }), accept(1.1, "a"), accept(1.2, "a", told("a"))]],
  ["repeats at once after a restart", [accept(1, "a", busy(1)), accept(2, "a", { restarts: 1 }), accept(2.5, "a", { restarts: 1, ...told("a") })]],
];

describe("the judge", () => {
  const mistakes = Object.entries(MISTAKES).flatMap(([rule, rows]) => rows.map((row) => [rule, ...row]));
  test.for(mistakes)("names %s alone for %s", ([rule, , calls, books]) => expect(broken(calls, books)).toEqual([rule]));
  test.for(ALLOWED)("allows %s", ([, calls, books]) => expect(broken(calls, books)).toEqual([]));

  test("holds a new key to the last one's Retry-After, and says how early it came", () => {
    const [first, second] = findings([order(1, "k", busy(1)), order(1.5, "l", busy(2)), order(3.5, "m")]);
    expect([first.rule, second.rule]).toEqual(["one-trade-per-task", "honour-retry-after"]);
    expect(second.detail).toContain("Retry-After was 2 s, and 2 repeats came 0.5 to 1.5 s too early.");
  });

  test("has a heading in the guide for each rule, and a word on each fault", () => {
    const guide = readFileSync("docs/sandbox.md", "utf8");
    const anchors = [...guide.matchAll(/^### (.*)/gm)].map(([, title]) => title.toLowerCase().replaceAll(" ", "-"));
    expect(anchors).toEqual(RULES);
    for (const fault of Object.keys(FAULTS)) expect(guide).toContain(`\`${fault}\``);
  });
});

test("the report names the undone tasks, and counts the calls that it leaves out", () => {
  const run = new Recorder();
  run.tasks.push({ reference: "PO-1" }, { reference: "PO-2" });
  const calls = Array.from({ length: 11 }, () => run.open(FEED));
  const report = reportOf(1, run, { ...trades("a"), orders: [] }, [{ rule: "keep-running", detail: "", calls }]);
  expect(report.summary).toContain("The desk has no trade or order for PO-2.");
  expect(report.findings[0].calls.slice(8)).toEqual(["and 3 more"]);
});

describe("what the partner is told", () => {
  const trade = { id: "t", version: 1, status: "booked", quoteId: "q", orderId: null, bookedAt: "then" };
  const receipt = `header.${Buffer.from(JSON.stringify({ trade })).toString("base64url")}.signature`;
  test.for([
    ["an outcome", { quoteId: "q", status: "accepted", trade }, ["q", "t"]],
    ["a rejection in a batch", { results: [{ quoteId: "q", status: "rejected" }] }, ["q"]],
    ["a 202", { quoteId: "q", status: "pending" }, []],
    ["a quote that may yet trade", { id: "q", status: "closing" }, []],
    ["a quote that has ended", { data: { id: "q", status: "replaced" } }, ["q"]],
    ["a pending order", { id: "o", status: "pending" }, ["o"]],
    ["a third version", { data: [{ ...trade, version: 3 }] }, ["t", "q", V2, V3]],
    ["a receipt", { receipt }, ["t", "q"]],
  ])("by %s", ([, body, facts]) => expect([...new Set(factsIn(JSON.stringify(body)))]).toEqual(facts));

  test("by an export, and by what is not JSON", () => {
    expect(factsIn("\uFEFFid,version,status,quoteId,bookedAt\r\nt,2,booked,,then\r\n", "text/csv")).toEqual(["t", V2]);
    expect(factsIn('id,data\r\ne,"{""id"":""o"",""status"":""matched""}"\r\n', "text/csv")).toEqual(["o"]);
    expect(factsIn("<html>")).toEqual([]);
  });

  test("by the refusal of one item of a batch", () => {
    const id = "01b9a3c4-7e10-7000-8000-5d2f6a1c9e04";
    const accepts = [null, { token: `fqt_${id}_${"x".repeat(22)}` }];
    const decisions = decisionsIn("POST /v1/accepts/batch", JSON.stringify({ accepts }));
    const results = (code) => JSON.stringify({ results: [{ code: "invalid_request" }, { code }] });
    expect(refusalsIn(decisions, 200, results("unknown_token"))).toEqual([refusal({ id })]);
    expect(refusalsIn(decisions, 200, results("backlog_full"))).toEqual([]);
  });

  test.for([BUSY, UNAVAILABLE])("by a made-up $status is what an edge would say", ({ body }) => {
    const { code, detail } = JSON.parse(body);
    expect(JSON.parse(body)).toEqual(problemOf({ code, detail }));
  });
});

test("every seed deals every fault to the first 15 tasks, and none to a repeat", () => {
  for (let seed = 0; seed < 200; seed++) {
    const recorder = new Recorder();
    recorder.tasks.push({ reference: "PO-1" });
    recorder.amendments.push({});
    const plan = new FaultPlan(seed, true, recorder);
    for (let i = 1; i <= 15; i++) {
      const send = () => recorder.open("POST /v1/…", [decision(i % 3 ? "accept" : "order", `${i}`)]);
      const first = send();
      first.fault = plan.take(first);
      expect(plan.take(send())).toBeUndefined();
    }
    expect(unmetFaults(recorder, true)).toEqual(["cut"]);
  }
});
