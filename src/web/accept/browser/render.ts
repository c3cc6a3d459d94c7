import type { Row, View } from "./view.ts";

export const element = (id: string) => document.getElementById(id) as HTMLElement;

/** It writes only text, and only what has changed, so that a screen reader is not made to repeat itself. */
export function render({ title, message = "", tone, deal, offer, details }: View): void {
  const status = element("status");
  if (tone) status.dataset.tone = tone;
  else delete status.dataset.tone;
  if (document.title !== title) {
    document.title = title;
    // News is at the top, and the reader may have scrolled down to the button.
    if (tone) scrollTo(0, 0);
  }
  setText("title", title);
  setText("message", message);

  element("deal").hidden = !deal;
  for (const id of ["action", "goods", "party", "description"] as const) setText(id, deal?.[id]);
  setRows("amounts", deal?.amounts);
  setRows("details", details);

  const offered = element("offer");
  // The button is about to go, and a keyboard's focus must not go with it.
  if (!offer && offered.contains(document.activeElement)) status.focus();
  offered.hidden = !offer;
  setText("countdown", offer?.countdown);
  setText("accept", offer?.button);
}

function setText(id: string, text = ""): void {
  const target = element(id);
  target.hidden = text === "";
  if (target.textContent !== text) target.textContent = text;
}

function setRows(id: string, rows: Row[] = []): void {
  const list = element(id);
  list.hidden = rows.length === 0;
  if (list.textContent === rows.flat().join("")) return;
  list.replaceChildren(...rows.map(([label, value]) => create("div", create("dt", label), create("dd", value))));
}

function create(tag: string, ...children: (Node | string)[]): HTMLElement {
  const created = document.createElement(tag);
  created.append(...children);
  return created;
}
