import { html } from "hono/html";
import { LEFT_TO_NEWER } from "../../arrival/format.ts";
import type { QueueReading } from "../../ops/alarms/sensors.ts";
import { describeReleases, edgesAheadOfWorkers, type Process } from "../../ops/processes.ts";
import { type Html, note } from "./parts.ts";

/** Why an upgrade that is half done keeps the page from looking well, if it does. */
export function upgradeDoubt(processes: Process[] = [], queue?: QueueReading): string | undefined {
  const acceptWaits = queue?.backlog.some(({ oldestPostponed }) => oldestPostponed?.reason === LEFT_TO_NEWER);
  if (acceptWaits || queue?.newerWithdrawals) return "a record waits for a worker of a newer release";
  return edgesAheadOfWorkers(processes) && "an edge is newer than every worker";
}

export function releasesView(processes: Process[] | undefined): Html {
  const gap = processes && edgesAheadOfWorkers(processes);
  const lines = processes
    ? describeReleases(processes).map(note)
    : note("Postgres did not answer, so this is not known.");
  return html`<section class="card"><h2>Running releases</h2>${lines}${gap && html`<p><strong>${gap}</strong></p>`}</section>`;
}
