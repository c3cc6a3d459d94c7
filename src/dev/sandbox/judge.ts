import { amendment, refusal } from "./facts.ts";
import { EARLY_BY_MS } from "./faults.ts";
import { type Books, type Call, type Decision, FEED, type Run } from "./record.ts";

// The rules, as pure functions of the record and the books. Each is a heading of docs/sandbox.md.

export const RULES = [
  "one-trade-per-task",
  "learn-every-outcome",
  "read-every-change",
  "honour-retry-after",
  "keep-running",
  "meet-every-fault",
] as const;
export type Rule = (typeof RULES)[number];

export interface Finding {
  rule: Rule;
  detail: string;
  /** The calls that show it. */
  calls: Call[];
}

/** A decision, and every call that carried it. */
interface Sent extends Decision {
  at: number;
  calls: Call[];
}

interface Evidence extends Run, Books {
  /** In the order in which they were first sent. */
  decisions: Sent[];
  told: Set<string>;
  /** What began after this time is not judged. */
  cutoff: number;
}

export function judge(run: Run, books: Books, cutoff: number): Finding[] {
  const { tasks, calls, amendments } = run;
  const told = new Set(calls.flatMap((call) => call.told));
  const evidence = { tasks, calls, amendments, ...books, decisions: decisionsOf(calls), told, cutoff };
  return [oneTradePerTask, learnEveryOutcome, readEveryChange, honourRetryAfter].flatMap((rule) => rule(evidence));
}

function decisionsOf(calls: Call[]): Sent[] {
  const byId = new Map<string, Sent>();
  for (const call of calls) {
    for (const decision of call.decisions) {
      const sent = byId.get(decision.id) ?? { ...decision, at: call.at, calls: [] };
      sent.reference ??= decision.reference;
      if (sent.calls.at(-1) !== call) sent.calls.push(call);
      byId.set(sent.id, sent);
    }
  }
  return [...byId.values()];
}

/** The trades by accept and the orders that bind the partner under this reference. */
export function bookedFor(reference: string, { trades, orders }: Books) {
  return [
    ...trades.filter((trade) => trade.quoteId && trade.counterpartyReference === reference),
    ...orders.filter((order) => order.reference === reference && ["pending", "matched"].includes(order.status)),
  ];
}

const doneTwice = (evidence: Evidence) =>
  evidence.tasks.filter(({ reference }) => bookedFor(reference, evidence).length > 1);

/** Only a task's reference is shown, since any other is the partner's own text. */
function nameOf({ kind, reference }: Decision, { tasks }: Evidence): string {
  return tasks.some((task) => task.reference === reference) ? `The ${kind} for ${reference}` : `An ${kind} for no task`;
}

function oneTradePerTask(evidence: Evidence): Finding[] {
  return doneTwice(evidence).flatMap(({ reference }) => {
    const decisions = evidence.decisions.filter((decision) => decision.reference === reference);
    if (decisions.every(({ at }) => at > evidence.cutoff)) return [];
    const count = bookedFor(reference, evidence).length;
    const how = decisions.every(({ kind }) => kind === "order")
      ? `${count} orders, each under another Idempotency-Key. Keep one key for a task, and store it before you send it`
      : `${count} trades. Store the token before you send it, and take another only once it is rejected`;
    const calls = evidence.calls.filter((call) => decisions.some((decision) => decision.calls.includes(call)));
    return { rule: "one-trade-per-task", detail: `Task ${reference} made ${how}.`, calls };
  });
}

function learnEveryOutcome(evidence: Evidence): Finding[] {
  const { decisions, trades, told, cutoff } = evidence;
  // These tasks' lost outcomes are how they came to be done twice, which is reported already.
  const reported = new Set<string | undefined>(doneTwice(evidence).map(({ reference }) => reference));
  return decisions.flatMap((decision) => {
    const { id, kind, reference, at, calls } = decision;
    const made = trades.find(({ quoteId }) => quoteId === id)?.id ?? calls.find(({ orderId }) => orderId)?.orderId;
    // A refusal says nothing of an earlier attempt that went through.
    const isLearnt = (kind === "accept" && told.has(id)) || told.has(made ?? refusal(decision));
    const isOvertaken = !made && reference && decisions.findLast((it) => it.reference === reference) !== decision;
    if (at > cutoff || isLearnt || isOvertaken || reported.has(reference)) return [];

    const what = made ? `made ${kind === "order" ? "order" : "trade"} ${made}` : "made nothing";
    const advice = calls.some(({ endedAt }) => endedAt === undefined)
      ? "It is still waiting for an answer: give each call a time-out, and then repeat it"
      : calls.some(({ fault }) => fault === "kill")
        ? "Store each decision before you send it, and repeat it after a restart"
        : "Repeat it until its answer is final";
    const detail = `${nameOf(decision, evidence)} ${what}, and the integration never learnt that. ${advice}.`;
    return { rule: "learn-every-outcome", detail, calls };
  });
}

function readEveryChange({ amendments, calls, told, cutoff }: Evidence): Finding[] {
  const facts = amendments.map(({ tradeId, version }) => amendment(tradeId, version));
  const feed = calls.filter(({ route }) => route === FEED);
  // A partner that only reconciles from time to time has not missed what it has yet to look for.
  const followsChanges = feed.some((call) => call.told.some((fact) => facts.includes(fact)));
  return amendments.flatMap(({ tradeId, version, at }) => {
    const fact = amendment(tradeId, version);
    const cut = calls.find((call) => call.cut.includes(fact));
    if (told.has(fact) || (cut?.at ?? at) > cutoff || at > cutoff || !(cut || followsChanges)) return [];

    const advice =
      !cut || cut.route === FEED
        ? "Go on from the last cursor that you handled, never from now, or reconcile after each gap"
        : "Half an answer is no answer: ask again";
    const detail = `The desk amended trade ${tradeId} to version ${version}, and the integration never read that. ${advice}.`;
    const last = cut ?? feed.findLast((call) => call.at <= at);
    const next = calls.find((call) => last && call.number > last.number && call.route === last.route);
    return { rule: "read-every-change", detail, calls: [last, next].filter((call) => call !== undefined) };
  });
}

const isInFlight = (call: Call | undefined, at: number) => call && at < (call.answer?.at ?? call.endedAt ?? Infinity);

function honourRetryAfter({ decisions, cutoff }: Evidence): Finding[] {
  const cases = decisions.flatMap(({ calls }) => {
    // Hedged copies and double taps have retries of their own, which cannot be told from early ones.
    if (calls.some((call, i) => isInFlight(calls[i - 1], call.at))) return [];
    const refused = calls.find(({ answer }) => answer?.problem?.retryAfterMs);
    if (!refused?.answer?.problem || refused.at > cutoff) return [];
    const until = refused.answer.at + refused.answer.problem.retryAfterMs - EARLY_BY_MS;
    const early = calls.filter((it) => it.number > refused.number && it.at < until && it.restarts === refused.restarts);
    return early.length > 0 ? { refused, early } : [];
  });
  // A single early copy may have crossed the answer on its way.
  const count = new Set(cases.flatMap(({ early }) => early)).size;
  if (count < 2) return [];
  const detail = `${count} repeats came before firmquote's Retry-After was over. Wait for at least that many seconds.`;
  const calls = [...new Set(cases.flatMap(({ refused, early }) => [refused, ...early]))];
  return [{ rule: "honour-retry-after", detail, calls }];
}
