import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { counted, figure } from "../../ops/words.ts";
import { amendment } from "./facts.ts";
import { FAULTS, type Fault } from "./faults.ts";
import { bookedFor, type Finding, type Rule } from "./judge.ts";
import { type Books, type Call, DELIVERY, FEED, FORGED_DELIVERY, isDelivery, type Run } from "./record.ts";

/** The page as it was installed with this code. */
export const GUIDE = new URL(
  "docs/sandbox.md",
  pathToFileURL(createRequire(import.meta.url).resolve("firmquote/package.json")),
).href;

/** Of the calls in a finding, and of the tasks left undone. */
const ITEMS_SHOWN = 8;
/** Of one rule, in the text. The JSON has them all. */
const FINDINGS_SHOWN = 3;

export interface Report extends Books {
  passed: boolean;
  seed: number;
  /** What the integration did. */
  summary: string[];
  findings: { rule: Rule; detail: string; calls: string[]; link: string }[];
}

export function reportOf(seed: number, run: Run, books: Books, findings: Finding[]): Report {
  return {
    passed: findings.length === 0,
    seed,
    summary: summaryOf(run, books),
    findings: findings.map(({ rule, detail, calls }) => ({
      rule,
      detail,
      calls: firstOf(calls.map(describeCall)),
      link: `${GUIDE}#${rule}`,
    })),
    ...books,
  };
}

export function textOf({ passed, seed, summary, findings }: Report): string {
  const broken = [...new Set(findings.map(({ rule }) => rule))];
  const sections = broken.map((rule) => {
    const all = findings.filter((finding) => finding.rule === rule);
    const shown = all.slice(0, FINDINGS_SHOWN).flatMap(({ detail, calls }) => [detail, ...indented(calls)]);
    const more = all.length > FINDINGS_SHOWN ? [`And ${all.length - FINDINGS_SHOWN} more of the same.`] : [];
    return [`Broken: ${rule}`, ...indented([...shown, ...more, `The rule: ${all[0]?.link}`])];
  });
  const verdict = passed ? `PASSED with seed ${seed}.` : `FAILED with seed ${seed}: ${broken.join(", ")}.`;
  const all = [["What the integration did", ...indented(summary)], ...sections, [verdict]];
  return all.map((lines) => `\n${lines.join("\n")}`).join("\n");
}

const firstOf = (items: string[]) =>
  items.length > ITEMS_SHOWN ? [...items.slice(0, ITEMS_SHOWN), `and ${items.length - ITEMS_SHOWN} more`] : items;
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);

function describeCall({ number, at, route, query = "", fault, cameLate, answer, endedAt }: Call): string {
  const given = answer && [answer.status, answer.problem?.code].join(" ").trim();
  const result = fault ? FAULTS[fault] : (given ?? (endedAt === undefined ? "no answer yet" : "it hung up"));
  return `call ${number} at ${(at / 1000).toFixed(1)} s, ${route}${query}: ${result}${cameLate ? ", and reached the desk late" : ""}`;
}

function summaryOf(run: Run, books: Books): string[] {
  const lines = [...tasksDone(run, books), ...changesRead(run), ...webhookUse(run), ...refusalsOf(run)];
  return lines.filter((line) => typeof line === "string");
}

function tasksDone({ tasks, calls }: Run, books: Books) {
  const made = calls.filter((call) => !isDelivery(call));
  const undone = tasks.map(({ reference }) => reference).filter((it) => bookedFor(it, books).length === 0);
  const accepted = books.trades.filter(({ quoteId }) => quoteId);
  const references = [...accepted.map((it) => it.counterpartyReference), ...books.orders.map((it) => it.reference)];
  const unnamed = references.filter((reference) => !tasks.some((task) => task.reference === reference));
  const faults = calls.flatMap(({ fault }) => fault ?? []);
  return [
    `It made ${counted(made.length, "call")}, and did ${figure(tasks.length - undone.length)} of ${counted(tasks.length, "task")}.`,
    undone.length > 0 && `The desk has no trade or order for ${firstOf(undone).join(", ")}.`,
    `It made ${counted(accepted.length, "trade")} by accept, and placed ${counted(books.orders.length, "order")}.`,
    unnamed.length > 0 && `${unnamed.length} of those had no task's reference, and so met no fault.`,
    `It met ${counted(faults.length, "fault")} (${new Set(faults).size} of the ${Object.keys(FAULTS).length} kinds).`,
  ];
}

function changesRead({ calls, amendments }: Run) {
  const told = new Set(calls.flatMap((call) => call.told));
  const read = amendments.filter(({ tradeId, version }) => told.has(amendment(tradeId, version)));
  const feed = calls.filter(({ route }) => route === FEED);
  const receipts = calls.filter((call) => call.route.endsWith("/receipt") && !call.fault && isTaken(call));
  return [
    `It read ${figure(read.length)} of ${counted(amendments.length, "amendment")}, and called the feed ${counted(feed.length, "time")}.`,
    `It fetched ${counted(receipts.length, "receipt")}.`,
  ];
}

function webhookUse({ calls }: Run) {
  const answered = calls.filter(({ route, answer }) => route === DELIVERY && answer);
  const forged = calls.find(({ route, answer }) => route === FORGED_DELIVERY && answer);
  return [
    answered.length > 0 && `Its webhook gave a 2xx to ${answered.filter(isTaken).length} of ${answered.length} events.`,
    forged && (isTaken(forged) ? "It took a forged delivery: check each signature." : "It refused a forged delivery."),
  ];
}

const isTaken = ({ answer }: Call) => answer && answer.status < 300;

/** The calls that firmquote itself refused, by code. They break no rule, and often say why a task was not done. */
function refusalsOf({ calls }: Run): string[] {
  const refused = calls.flatMap(({ route, fault, answer }) =>
    answer?.problem && !fault ? { route, status: answer.status, ...answer.problem } : [],
  );
  return [...new Set(refused.map(({ code }) => code))].flatMap((code) => {
    const all = refused.filter((each) => each.code === code);
    return all
      .slice(0, 1)
      .map((it) => `${counted(all.length, "call")} got ${it.status} ${code}. The first was ${it.route}: ${it.detail}`);
  });
}

/** Why a run that shows no mistake still proves nothing. */
export function tooFewFaults(unmet: Fault[], { calls, tasks }: Run): Finding[] {
  if (unmet.length === 0) return [];
  const references = new Set<string | undefined>(tasks.map(({ reference }) => reference));
  const sent = calls.flatMap(({ decisions }) => decisions).filter(({ reference }) => references.has(reference));
  const lacks = (kind: string) => !sent.some((decision) => decision.kind === kind);
  const advice = [
    lacks("accept") && "It sent no accept with a task's reference.",
    lacks("order") && "It sent no order with a task's reference.",
    sent.length === 0
      ? "Read GET /sandbox/tasks, and do each task."
      : unmet.some((fault) => fault !== "cut") && "Go on doing the tasks as they come, or give it more --seconds.",
    sent.length > 0 &&
      unmet.includes("cut") &&
      "It never looked at an amended trade: follow the feed, take a webhook, or list your trades every few seconds.",
  ];
  const detail = [`The run met too few faults to judge. It never met: ${unmet.join(", ")}.`, ...advice];
  return [{ rule: "meet-every-fault", detail: detail.filter(Boolean).join(" "), calls: [] }];
}
