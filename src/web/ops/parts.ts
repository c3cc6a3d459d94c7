import { html } from "hono/html";
import type { Postponed } from "../../arrival/inbox/inbox.ts";
import { type Instant, instant } from "../../platform/time.ts";

/** Markup in which every value has been escaped. */
export type Html = ReturnType<typeof html>;

export const timeOf = (time: Instant) =>
  html`<time datetime="${time}">${time.replace("T", " ").replace("Z", " UTC")}</time>`;

export const note = (text: string) => html`<p class="note">${text}</p>`;

export const postponement = ({ notBefore, reason }: Postponed) =>
  html`not before ${timeOf(instant(notBefore))}, because <bdi>${reason}</bdi>`;
