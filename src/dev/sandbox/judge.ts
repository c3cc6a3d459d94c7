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

/** A decision, and every call that carried it. A token that was sent for two tasks is two decisions. */
interface Sent extends Decision {
  at: number;
  calls: Call[];
  /** The next decision for the same task. */
  next?: Sent;
}

interface Evidence extends Run, Books {
  /** In the order in which they were first sent. */
  decisions: Sent[];
  /** Each fact that the partner was given, and the call that first gave it. */
  told: Map<string, Call>;
  /** What began after this time is not judged. */
  cutoff: number;
}

export function judge(run: Run, books: Books, cutoff: number): Finding[] {
  const { tasks, calls, amendments } = run;
  const told = new Map(calls.flatMap((call) => call.told.map((fact) => [fact, call])));
  const evidence = { tasks, calls, amendments, ...books, decisions: decisionsOf(run), told, cutoff };
  return [oneTradePerTask, learnEveryOutcome, readEveryChange, honourRetryAfter].flatMap((rule) => rule(evidence));
}

function decisionsOf({ calls, tasks }: Run): Sent[] {
  const all: Sent[] = [];
  for (const call of calls) {
    for (const { kind, id, reference } of call.decisions) {
      // A repeat may leave the reference out.
      const earlier = all.findLast((it) => it.id === id && (!reference || (it.reference ?? reference) === reference));
      const sent = earlier ?? { kind, id, reference, at: call.at, calls: [] };
      if (!earlier) all.push(sent);
      sent.reference ??= reference;
      if (sent.calls.at(-1) !== call) sent.calls.push(call);
    }
  }
  for (const { reference } of tasks) {
    const attempts = all.filter((sent) => sent.reference === reference);
    for (const [i, sent] of attempts.entries()) sent.next = attempts[i + 1];
  }
  return all;
}

const callsFor = (reference: string | undefined, { calls }: Evidence) =>
  calls.filter(({ decisions }) => decisions.some((decision) => decision.reference === reference));

const tradeOf = ({ id }: Decision, { trades }: Books) => trades.find(({ quoteId }) => quoteId === id);

/** The id of the trade or the order that came of a decision. */
const madeBy = (decision: Sent, books: Books) =>
  tradeOf(decision, books)?.id ?? decision.calls.find(({ orderId }) => orderId)?.orderId;

/** The calls that told the partner what came of a decision. */
function callsThatTold(decision: Sent, evidence: Evidence): Call[] {
  // A refusal says nothing of an earlier attempt that went through.
  const facts = [madeBy(decision, evidence) ?? refusal(decision), ...(decision.kind === "accept" ? [decision.id] : [])];
  return facts.flatMap((fact) => evidence.told.get(fact) ?? []);
}

/** Whether its task was tried anew while its outcome was unknown. A call that was open by then may have told it. */
function isAbandoned(decision: Sent, evidence: Evidence): boolean {
  const retry = decision.next?.calls[0];
  return retry !== undefined && !callsThatTold(decision, evidence).some(({ number }) => number < retry.number);
}

/** The trades by accept and the orders that bind the partner under this reference. */
export function bookedFor(reference: string, { trades, orders }: Books) {
  return [
    ...trades.filter((trade) => trade.quoteId && trade.counterpartyReference === reference),
    ...orders.filter((order) => order.reference === reference && ["pending", "matched"].includes(order.status)),
  ];
}

const isDoneTwice = (reference: string, books: Books) => bookedFor(reference, books).length > 1;

/** The tasks that were done twice, and then those that only luck kept from it. */
function riskedTwice(evidence: Evidence): Set<string | undefined> {
  const doneTwice = evidence.tasks.filter(({ reference }) => isDoneTwice(reference, evidence));
  const abandoned = evidence.decisions.filter((decision) => isAbandoned(decision, evidence));
  return new Set([...doneTwice, ...abandoned].map(({ reference }) => reference));
}

/** Only a task's reference is shown, since any other is the partner's own text. */
function nameOf({ kind, reference }: Decision, { tasks }: Evidence): string {
  return tasks.some((task) => task.reference === reference) ? `The ${kind} for ${reference}` : `An ${kind} for no task`;
}

function oneTradePerTask(evidence: Evidence): Finding[] {
  return [...riskedTwice(evidence)].flatMap((reference = "") => {
    const calls = callsFor(reference, evidence);
    if (calls.every(({ at }) => at > evidence.cutoff)) return [];
    const isOrder = evidence.decisions.every((it) => it.reference !== reference || it.kind === "order");
    const [things, key] = isOrder ? ["orders", "Idempotency-Key"] : ["trades", "token"];
    const what = isDoneTwice(reference, evidence)
      ? `made ${bookedFor(reference, evidence).length} ${things}, each under another ${key}`
      : `was sent under another ${key} before the outcome of the last was known, which can make two ${things}`;
    const advice = isOrder
      ? "Keep one key for a task, and store it before you send it"
      : "Store the token before you send it, and take another only once it is rejected";
    return { rule: "one-trade-per-task", detail: `Task ${reference} ${what}. ${advice}.`, calls };
  });
}

/** The task whose trade came of this decision's token, if that is another task and this one was left undone. */
function tradedInstead(decision: Sent, evidence: Evidence): Sent | undefined {
  const { id, reference = "", next } = decision;
  const trade = tradeOf(decision, evidence);
  const isTask = evidence.tasks.some((task) => task.reference === reference);
  if (!trade || !isTask || next || bookedFor(reference, evidence).length > 0) return undefined;
  return evidence.decisions.find((other) => other.id === id && other.reference === trade.counterpartyReference);
}

function learnEveryOutcome(evidence: Evidence): Finding[] {
  // These tasks' lost outcomes are how they came to be tried twice, which is reported already.
  const reported = riskedTwice(evidence);
  return evidence.decisions.flatMap((decision) => {
    const { id, kind, reference, at, calls } = decision;
    if (at > evidence.cutoff || reported.has(reference)) return [];
    const other = tradedInstead(decision, evidence);
    if (other) {
      const detail = `${nameOf(other, evidence)} made a trade, and its token was also sent for ${reference}, which has no trade. Use each token for one task only. A repeat gets the first outcome, even under another reference.`;
      const withToken = evidence.calls.filter((call) => call.decisions.some((it) => it.id === id));
      return { rule: "learn-every-outcome", detail, calls: withToken };
    }
    if (callsThatTold(decision, evidence).length > 0) return [];

    const made = madeBy(decision, evidence);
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

function honourRetryAfter(evidence: Evidence): Finding[] {
  const cases = evidence.decisions.flatMap((decision) => {
    // While the outcome is unknown, a new token or key for the task is a repeat too.
    const calls = isAbandoned(decision, evidence) ? callsFor(decision.reference, evidence) : decision.calls;
    // Hedged copies and double taps have retries of their own, which cannot be told from early ones.
    if (calls.some((call, i) => isInFlight(calls[i - 1], call.at))) return [];
    const refused = decision.calls.find(({ answer }) => answer?.problem?.retryAfterMs);
    if (!refused?.answer?.problem || refused.at > evidence.cutoff) return [];
    const { retryAfterMs } = refused.answer.problem;
    const until = refused.answer.at + retryAfterMs;
    return calls
      .filter((it) => it.number > refused.number && it.at < until - EARLY_BY_MS && it.restarts === refused.restarts)
      .map((repeat) => ({ refused, repeat, retryAfterMs, earlyMs: until - repeat.at }));
  });
  // A single early copy may have crossed the answer on its way.
  const count = new Set(cases.map(({ repeat }) => repeat)).size;
  if (count < 2) return [];
  const [asked, early] = [secondsOf(cases.map((it) => it.retryAfterMs)), secondsOf(cases.map((it) => it.earlyMs))];
  const detail = `Retry-After was ${asked}, and ${count} repeats came ${early} too early. Read the header, and wait for at least that long.`;
  const calls = [...new Set(cases.flatMap(({ refused, repeat }) => [refused, repeat]))];
  return [{ rule: "honour-retry-after", detail, calls }];
}

/** Such as "2 s", or "0.4 to 1.6 s". */
function secondsOf(times: number[]): string {
  const ends = [Math.min(...times), Math.max(...times)].map((ms) => Math.round(ms / 100) / 10);
  return `${[...new Set(ends)].join(" to ")} s`;
}
