import { html } from "hono/html";
import type { Halt } from "../../books/quotes/halts.ts";
import type { Alarm } from "../../ops/alarms/alarm.ts";
import { oldestMs, waiting } from "../../ops/alarms/sensors.ts";
import { counted, duration, figure } from "../../ops/words.ts";
import { latencyChart, rateChart } from "./charts.ts";
import { notableView } from "./counterparties.ts";
import { type Overview, REJECTED_RUN, SPANS, type Span } from "./overview.ts";
import { type Html, note, postponement, timeOf } from "./parts.ts";
import { releasesView, upgradeDoubt } from "./releases.ts";

export function overviewView(overview: Overview, span: Span): Html {
  const { now, books } = overview;
  const spans = Object.keys(SPANS).map(
    (name) => html`<a href="ops?span=${name}" aria-current="${String(name === span)}">${name}</a>`,
  );
  const charts = books
    ? [rateChart(books.activity), latencyChart(books.activity)]
    : note("Postgres did not answer, so there are no charts.");
  return html`${statusView(overview)}${books?.halts.map(haltView)}${figuresView(overview)}${outcomesView(overview, span)}
    <div class="charts">${charts}</div>
    <nav class="spans" aria-label="Span of the charts">Times are in UTC. Show the last ${spans}</nav>
    ${waitersView(overview)}${notableView(overview.counterparties)}
    ${releasesView(overview.processes)}
    <p class="note">As of ${timeOf(now)}</p>`;
}

function haltView({ counterpartyId, instrument, reason, createdAt }: Halt): Html {
  return html`<section class="status doubtful">
    <h2>Halted: <bdi>${instrument ?? "every instrument"}</bdi>, for ${counterpartyId ?? "every counterparty"}</h2>
    <p><bdi>${reason}</bdi></p><p>Since ${createdAt}</p>
  </section>`;
}

function statusView({ alarms, now, queue, books, processes }: Overview): Html {
  const alarmView = ({ name, since, detail, action }: Alarm) => html`<li>
    <h3><code>${name}</code> <small>for ${duration(Date.parse(now) - Date.parse(since))}</small></h3>
    <p>${detail}</p><p><strong>${action}</strong></p>
  </li>`;
  if (alarms.length > 0) {
    const advice = alarms.length > 1 && ": start with the first";
    return html`<section class="status bad">
      <h2>${counted(alarms.length, "alarm")}${advice}</h2><ul>${alarms.map(alarmView)}</ul>
    </section>`;
  }
  // An alarm takes some seconds to rise, and the page must not look well meanwhile.
  const doubt =
    (!queue && "Redis did not answer") ||
    (!books && "Postgres did not answer") ||
    (!queue?.workers && "no worker is running") ||
    upgradeDoubt(processes, queue);
  if (doubt) return html`<section class="status doubtful"><h2>No alarms yet, but ${doubt}</h2></section>`;
  return books?.onlyRejections
    ? html`<section class="status doubtful"><h2>No alarms, but the last ${REJECTED_RUN} accepts were rejected</h2></section>`
    : html`<section class="status good"><h2>No alarms</h2></section>`;
}

function figuresView({ queue, books, webhooks }: Overview): Html {
  const figures = {
    "Accepts waiting": queue && figure(waiting(queue)),
    "Longest wait": queue && (waiting(queue) > 0 ? duration(oldestMs(queue)) : "none"),
    "Last decision": books && (books.sinceDecisionMs === null ? "never" : `${duration(books.sinceDecisionMs)} ago`),
    Workers: queue && `${queue.workers}${queue.paused ? ", paused" : ""}`,
    "Failed jobs": queue && figure(queue.failedJobs),
    "Webhook lag": webhooks && (webhooks.lagSeconds > 0 ? duration(1000 * webhooks.lagSeconds) : "none"),
  };
  const tiles = Object.entries(figures).map(
    ([name, value]) => html`<div class="card"><dt>${name}</dt><dd>${value ?? "not known"}</dd></div>`,
  );
  return html`<dl class="figures">${tiles}</dl>`;
}

function outcomesView({ books }: Overview, span: Span): Html | undefined {
  if (!books) return undefined;
  const { activity, rejections, lastTradeAt, sinceTradeMs } = books;
  const total = (kind: "accepted" | "rejected") => activity.bars.reduce((sum, bar) => sum + bar[kind], 0);
  const tally = (name: Html | string, count: number) => html`<div><dt>${name}</dt><dd>${figure(count)}</dd></div>`;
  return html`<section class="card"><h2>Accepts in the last ${span}</h2>
    <dl class="tallies">
      ${tally("Traded", total("accepted"))}${tally("Rejected", total("rejected"))}
      ${rejections.map(({ reason, count }) => tally(html`as <code>${reason}</code>`, count))}
    </dl>
    ${lastTradeAt && html`<p class="note">The last trade was booked at ${timeOf(lastTradeAt)}, ${duration(sinceTradeMs ?? 0)} ago.</p>`}
  </section>`;
}

function waitersView({ queue, waiters }: Overview): Html {
  const rows = waiters.map(
    ({ counterpartyId, name, count, oldestMs, postponed, oldestPostponed }) => html`<tr>
      <td><bdi>${name}</bdi> <code>${counterpartyId}</code>
        ${oldestPostponed && html`<p class="note">${figure(postponed)} put off. The oldest is tried again ${postponement(oldestPostponed)}</p>`}
      </td><td>${figure(count)}</td><td>${duration(oldestMs)}</td>
    </tr>`,
  );
  const unlisted = (queue?.backlog.length ?? 0) - rows.length;
  const table = html`<table>
    <thead><tr><th>Counterparty</th><th>Accepts</th><th>Longest wait</th></tr></thead><tbody>${rows}</tbody>
  </table>${unlisted > 0 && note(`And ${unlisted} more, who have waited less.`)}`;
  const empty = note(queue ? "Nobody." : "Redis did not answer, so this is not known.");
  return html`<section class="card"><h2>Who is waiting</h2>${rows.length > 0 ? table : empty}</section>`;
}
