import { html } from "hono/html";
import type { RefusedAccepts } from "../../ops/counterparties/activity.ts";
import { figure } from "../../ops/words.ts";
import type { Instant } from "../../platform/time.ts";
import { type Html, timeOf } from "./parts.ts";
import type { Story } from "./story.ts";

/** The steps of a quote's story for the accepts that an edge refused. Those never reached the queue. */
export function refusalSteps({ quote, refused }: Story): [Instant, Html][] {
  function step({ counterpartyId, code, count, firstAt, credentialId, detail }: RefusedAccepts): Html {
    const stranger = counterpartyId !== quote?.counterpartyId && html` from another counterparty, ${counterpartyId},`;
    const times = count > 1 && html`, for the last of ${figure(count)} times since ${timeOf(firstAt)}`;
    return html`Accept${stranger || ""} refused as <code>${code}</code>${times || ""}, under <code>${credentialId}</code>: <bdi>${detail}</bdi>`;
  }
  return refused.map((accepts) => [accepts.lastAt, step(accepts)]);
}

/** The end of the story of a quote with no accept that is waiting or decided. */
export function noAccept({ refused }: Story): string {
  const count = refused.reduce((sum, accepts) => sum + accepts.count, 0);
  if (count === 0) return "No accept has been received.";
  return `${count === 1 ? "An accept came, and was" : `${figure(count)} accepts came, and all were`} refused. None is waiting.`;
}
