import type { Option, Row, View } from "./view.ts";

export const element = (id: string) => document.getElementById(id) as HTMLElement;

/** For this long after a button that binds has appeared or may have moved, a tap on it was meant for something else. */
const SETTLE_MS = 700;
/** What decides where that button is, and since when that has held. */
let layout = { key: "", since: Number.NEGATIVE_INFINITY };

/** It writes only text, and only what has changed, so that a screen reader is not made to repeat itself. */
export function render(view: View): void {
  const { title, message = "", tone, choices, deal, field, actions, details } = view;
  const focused = document.activeElement;
  const status = element("status");
  if (tone) status.dataset.tone = tone;
  else delete status.dataset.tone;
  if (document.title !== title) {
    document.title = title;
    // FeedWatcher is at the top, and the reader may have scrolled down to the button.
    if (tone) scrollTo(0, 0);
  }
  setText("title", title);
  setText("message", message);

  element("deal").hidden = !deal;
  for (const id of ["action", "goods", "party", "description"] as const) setText(id, deal?.[id]);
  setRows("amounts", deal?.amounts);
  setRows("details", details);

  element("choose").hidden = !choices;
  setOptions("choices", choices);

  element("field").hidden = !field;
  const input = element("quantity") as HTMLInputElement;
  if (field && input.value !== field.text) input.value = field.text;
  input.setAttribute("aria-invalid", String(!field?.quantity));
  setText("hint", field?.hint);
  setOptions("readings", field?.readings);

  element("actions").hidden = !actions;
  setText("heading", actions?.heading);
  setText("warning", actions?.warning);
  setText("accept", actions?.accept?.label);
  setText("decline", actions?.decline?.label);
  setText("toggle", actions?.toggle);
  const settled = isSettled(view);
  for (const id of ["accept", "decline"] as const) {
    element(id).setAttribute("aria-disabled", String(!settled || !actions?.[id]?.tap));
  }

  // A keyboard's focus must not go with a control that has gone.
  if (focused && (!focused.isConnected || focused.closest("[hidden]"))) status.focus({ preventScroll: true });
}

function isSettled({ message, choices, actions }: View): boolean {
  const key = JSON.stringify([
    message,
    choices?.length,
    choices?.find(isChecked)?.value,
    !actions?.accept,
    !actions?.decline,
  ]);
  // Nothing was there to aim at before the first offer is shown.
  if (!layout.key) layout.key = actions ? key : "";
  else if (key !== layout.key) layout = { key, since: performance.now() };
  return performance.now() - layout.since >= SETTLE_MS;
}

const isChecked = ({ checked }: Option) => checked;

/** A radio button is kept for as long as its value is, so a press that began on an old price picks no new one. */
function setOptions(id: string, options: Option[] = []): void {
  const group = element(id);
  group.hidden = options.length === 0;
  const radios = () => Array.from(group.querySelectorAll("input"));
  for (const radio of radios()) if (!options.some(({ value }) => value === radio.value)) radio.parentElement?.remove();
  for (const [i, { value, lines, checked }] of options.entries()) {
    let radio = radios()[i];
    if (radio?.value !== value) {
      radio = Object.assign(document.createElement("input"), { type: "radio", name: id, value });
      group.insertBefore(create("label", radio, create("span")), group.children[i] ?? null);
    }
    radio.checked = checked;
    const words = radio.nextElementSibling as HTMLElement;
    if (words.textContent !== lines.join(" "))
      words.replaceChildren(create("b", lines[0] ?? ""), ...lines.slice(1).map((line) => ` ${line}`));
  }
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
