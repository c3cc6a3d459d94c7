import { html } from "hono/html";
import type { Reason } from "../../arrival/accepts/outcome.ts";
import { periodsOf, QUEUED } from "../../arrival/accepts/waits.ts";
import { lateArrival } from "../../arrival/inbox/repeats.ts";
import type { Trade } from "../../books/trades/trade.ts";
import { duration, figure } from "../../ops/words.ts";
import { WAITS } from "../../platform/bounds.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import { type Instant, instant } from "../../platform/time.ts";
import { type Html, postponement, timeOf } from "./parts.ts";
import { noAccept, refusalSteps } from "./refused-accepts.ts";
import type { Story } from "./story.ts";

const REASONS: Record<Reason, string> = {
  expired: "it arrived after the quote had expired",
  timed_out: "it arrived in time, and was not decided before the quote's grace ran out",
  cancelled: "the quote was cancelled",
  replaced: "the quote was replaced",
  declined: "the counterparty had declined the quote",
  group_taken: "another quote of its group had traded",
  terms_mismatch: "it stated a quantity, price or side that the quote does not allow",
  counterparty_suspended: "the counterparty was suspended",
  fill_limit: "the counterparty had reached its fill limit",
  credit_limit: "it would have exceeded the credit limit",
  position_limit: "it would have exceeded the position limit",
};

type Step = [at: Instant, what: Html | string];

const link = (id: string) => html`<a href="ops?q=${id}"><code>${id}</code></a>`;
const inRequest = (id: string | null | undefined) => id && html`, in request <code>${id}</code>`;
const quoted = (text: string) => html`“<bdi>${text}</bdi>”`;

function headline(
  name: string,
  { side, quantity, instrument, price, currency }: Terms,
  kind: "Trade" | "Quote" | "Order",
): Html {
  const who = kind === "Trade" ? html`<bdi>${name}</bdi> ${side}s` : html`${kind} for <bdi>${name}</bdi> to ${side}`;
  return html`${who} ${quantity} <bdi>${instrument}</bdi> at ${price} ${currency}`;
}

export function storyView(story: Story): Html | null {
  const { quote, order, outcome, progress, versions, counterpartyName } = story;
  const trade = versions.at(-1);
  const terms = trade ?? quote ?? order;
  if (!terms) return null;
  const kind = (trade && "Trade") ?? (quote ? "Quote" : "Order");
  const facts: [string, Html | string | null | undefined][] = [
    ["Counterparty", link(terms.counterpartyId)],
    ["Quote", quote && link(quote.id)],
    ["Order", order && link(order.id)],
    ["Trade", trade && link(trade.id)],
    ["Corrects", trade?.corrects && link(trade.corrects)],
    ["Agreement", trade?.agreement === "agreed" ? null : trade?.agreement],
    ["Desk's reference", quote?.reference ?? trade?.deskReference],
    [
      "Their reference",
      trade?.counterpartyReference ?? order?.reference ?? (outcome ?? progress?.waiting?.attempts[0])?.reference,
    ],
    ["Group", quote?.requestId ? null : quote?.groupId],
    ["Request", quote?.requestId],
    ["Description", quote?.description],
  ];
  const steps = [
    ...quoteSteps(story),
    ...orderSteps(story),
    ...acceptSteps(story),
    ...waitSteps(story),
    ...repeatSteps(story),
    ...refusalSteps(story),
    ...tradeSteps(versions),
  ];
  steps.sort(([a], [b]) => Date.parse(a) - Date.parse(b));
  return html`<article class="card">
    <h3>${headline(counterpartyName, terms, kind)} <span class="badge">${terms.status}</span></h3>
    <dl>${facts.map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
    <ol>${steps.map(([at, what]) => html`<li>${timeOf(at)}<span>${what}</span></li>`)}</ol>
    ${quote && !outcome && html`<p><strong>${undecided(story)}</strong></p>`}
  </article>`;
}

function undecided(story: Story): Html | string {
  const { progress, saved } = story;
  if (saved && !progress?.waiting && !progress?.unreadable)
    return "The accept is saved in Postgres, and will be decided.";
  if (!progress) return "Redis could not be read, so an accept may be waiting.";
  if (progress.unreadable) return `The accept is stuck. ${progress.unreadable}`;
  if (progress.postponed) return html`The accept is put off. It is tried again ${postponement(progress.postponed)}`;
  return progress.waiting ? "The accept is waiting to be decided." : noAccept(story);
}

function quoteSteps({ quote }: Story): Step[] {
  if (!quote) return [];
  const { status, closedAt, endedAt, replacedBy, quantity, price, expiresAt, finalAt } = quote;
  const issued = html`Quote issued: ${quantity} at ${price}, to be accepted by ${timeOf(expiresAt)}`;
  const steps: Step[] = [[quote.createdAt, issued]];
  if (closedAt) steps.push([closedAt, "Quote closed to new accepts: it was withdrawn, but an accept had come first"]);
  if (status === "closing" && Date.parse(expiresAt) <= Date.now())
    steps.push([expiresAt, html`Quote past its expiry; final at ${timeOf(finalAt)}`]);
  if (endedAt && replacedBy) steps.push([endedAt, html`Quote replaced by ${link(replacedBy)}`]);
  if (endedAt && ["cancelled", "declined", "expired"].includes(status)) steps.push([endedAt, `Quote ${status}`]);
  return steps;
}

function orderSteps({ order }: Story): Step[] {
  if (!order) return [];
  const { createdAt, quantity, price, expiresAt, status } = order;
  const placed: Step = [createdAt, html`Order placed: ${quantity} at ${price}, to be matched by ${timeOf(expiresAt)}`];
  return status === "expired" ? [placed, [expiresAt, "Order expired"]] : [placed];
}

function repeatSteps({ outcome, progress: { repeats, waiting } = {} }: Story): Step[] {
  // A late repeat is only counted once a worker has cleared its record.
  const late = outcome && waiting && lateArrival(waiting, outcome);
  const lastAt = [repeats?.lastAt, late && instant(late)]
    .filter((at) => typeof at === "string")
    .sort()
    .at(-1);
  const times = 1 + (repeats?.count ?? 0) + (late ? 1 : 0);
  const lastId = late ? waiting.attempts.at(-1)?.rid : repeats?.lastRequestId;
  const last = lastId && html`, last in request <code>${lastId}</code>`;
  return lastAt ? [[lastAt, html`Accept last received: it came ${figure(times)} times in all${last}`]] : [];
}

/** What held a slow accept up. Of one that still waits, `undecided` tells the present reason. */
function waitSteps({ quote, outcome, progress }: Story): Step[] {
  const [first] = progress?.waiting?.attempts ?? [];
  // An earlier release stored no request id, and no waits either.
  const periods = outcome
    ? quote?.httpRequestId && periodsOf(Date.parse(outcome.receivedAt), quote.waits, Date.parse(outcome.decidedAt))
    : first && periodsOf(first.receivedAt, progress?.waits, Infinity).slice(0, -1);
  return (periods || [])
    .filter(({ ms, reason }) => reason !== QUEUED || ms >= WAITS.slowAcceptMs)
    .map(({ since, ms, reason }) => [instant(since), html`Waited ${duration(ms)}: <bdi>${reason}</bdi>`]);
}

function acceptSteps({ quote, outcome, saved, progress: { waiting } = {} }: Story): Step[] {
  if (!outcome) {
    return (waiting?.attempts ?? saved ?? []).map(({ receivedAt, via, rid }) => [
      instant(receivedAt),
      html`Accept received by ${via}${inRequest(rid)}`,
    ]);
  }
  const { receivedAt, decidedAt } = outcome;
  const took = duration(Date.parse(decidedAt) - Date.parse(receivedAt));
  const decided =
    outcome.status === "accepted"
      ? `Accepted after ${took}`
      : html`Rejected after ${took} as <code>${outcome.reason}</code>: ${mismatch(quote) ?? REASONS[outcome.reason]}`;
  return [
    [receivedAt, html`Accept received${inRequest(quote?.httpRequestId)}`],
    [decidedAt, decided],
  ];
}

function mismatch(quote: Story["quote"]): string | undefined {
  if (!quote?.stated) return undefined;
  const { stated, side, minQuantity, quantity, price } = quote;
  const terms = [
    stated.side && `the side ${stated.side}`,
    stated.quantity === null ? "an empty quantity" : stated.quantity && `the quantity ${stated.quantity}`,
    stated.price && `the price ${stated.price}`,
  ];
  const allowed = minQuantity ? `from ${minQuantity} to ${quantity}` : quantity;
  return `it stated ${terms.filter(Boolean).join(" and ")}, and the quote was to ${side} ${allowed} at ${price}`;
}

function tradeSteps(versions: Story["versions"]): Step[] {
  const because = (reason: string | null) => reason && html`, because ${quoted(reason)}`;
  return versions.flatMap((trade, i) => {
    const { changedAt, updatedAt, override, changeReason, agreement, agreementReason } = trade;
    const change = html`${changeIn(trade, versions[i - 1])}${override && ", with an override"}${because(changeReason)}`;
    const steps: Step[] = [[changedAt, change]];
    const answer = agreement === "agreed" ? "affirmed" : agreement;
    if (updatedAt > changedAt) steps.push([updatedAt, html`Trade ${answer}${because(agreementReason)}`]);
    return steps;
  });
}

function changeIn(trade: Trade, before: Trade | undefined): Html | string {
  const { version, status, via, quantity, price, allocations } = trade;
  if (version === 1) return `Trade booked by ${via}: ${quantity} at ${price}`;
  if (status !== "booked") return `Trade ${status}`;
  const split = allocations.map(({ account, quantity }) => html`, ${quantity} to ${quoted(account)}`);
  const verb = before?.quantity === quantity && before.price === price && split.length > 0 ? "allocated" : "amended";
  return html`Trade ${verb} (version ${version}): ${quantity} at ${price}${split}`;
}
