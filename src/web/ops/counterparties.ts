import { html } from "hono/html";
import { type Activity, findActivity, REFUSALS_SPAN } from "../../ops/counterparties/activity.ts";
import { duration, figure } from "../../ops/words.ts";
import { array, type Sql, sql } from "../../platform/postgres/sql.ts";
import { counterpartyId } from "../../platform/schema/fields.ts";
import type { Instant } from "../../platform/time.ts";
import { type Html, note } from "./parts.ts";
import { readNames, type Sources, unlessFailing } from "./sources.ts";

/** Of all counterparties, this many are listed. A search finds any other. */
const MAX_LISTED = 20;

export type NamedActivity = Activity & { name: string | undefined };

async function read({ postgres }: Sources, chosen: Sql): Promise<NamedActivity[]> {
  const rows = await postgres.run(findActivity(chosen));
  const ids = rows.map((row) => row.counterpartyId);
  const names = await readNames(postgres, ids);
  return rows.map((row) => ({ ...row, name: names.get(row.counterpartyId) }));
}

/** Those that an alarm names come first, then those with the latest refusals, and then the latest to call. */
export function readNotable(sources: Sources): Promise<NamedActivity[] | undefined> {
  const named = sources.monitor.alarms.flatMap((alarm) => alarm.counterpartyIds ?? []);
  const chosen = sql`
    select counterparty_id from activity_counterparties
    order by counterparty_id = any(${array("text", named)}) desc,
      case when last_refused_at > now() - ${REFUSALS_SPAN} then last_refused_at end desc nulls last,
      last_seen_at desc nulls last, counterparty_id
    limit ${MAX_LISTED}`;
  return unlessFailing(sources, read(sources, chosen));
}

export function notableView(notable: NamedActivity[] | undefined): Html {
  const empty = note(notable ? "None has called yet." : "Postgres did not answer, so this is not known.");
  const more = notable?.length === MAX_LISTED && note("To see any other, search for its id.");
  return html`<section class="card"><h2>Counterparties</h2>${notable?.length ? tableOf(notable) : empty}${more || ""}</section>`;
}

/** The activity of the counterparty that has this id, if one has. */
export async function counterpartyFound(sources: Sources, text: string): Promise<Html | undefined> {
  const id = counterpartyId.safeParse(text.trim()).data;
  if (!id) return undefined;
  const found = await unlessFailing(sources, read(sources, sql`select id from counterparties where id = ${id}`));
  return found?.length ? html`<section class="card">${tableOf(found)}</section>` : undefined;
}

const ago = (time: Instant) =>
  html`<time datetime="${time}" title="${time}">${duration(Date.now() - Date.parse(time))} ago</time>`;

function tableOf(counterparties: NamedActivity[]): Html {
  const rows = counterparties.map(({ counterpartyId, name, lastSeenAt, lastTradeAt, refused }) => {
    const refusals = refused.map(
      ({ code, count, lastAt }) =>
        html`<p class="note">${figure(count)} refused in a day as <code>${code}</code>, the last ${ago(lastAt)}</p>`,
    );
    const times = [lastSeenAt, lastTradeAt].map((time) => html`<td>${time ? ago(time) : "never"}</td>`);
    return html`<tr><td><bdi>${name}</bdi> <code>${counterpartyId}</code>${refusals}</td>${times}</tr>`;
  });
  return html`<table>
    <thead><tr><th>Counterparty</th><th>Last call</th><th>Last trade</th></tr></thead><tbody>${rows}</tbody>
  </table>`;
}
