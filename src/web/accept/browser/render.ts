import type { Row } from "./format.ts";
import type { Item } from "./lists.ts";
import type { Option, View } from "./view.ts";

export const element = (id: string) => document.getElementById(id) as HTMLElement;

/**
 * For this long after a button that binds has appeared or may have moved, a tap on it was meant for something else.
 * After its terms have changed, a person also needs the time to read them.
 */
const SETTLE_MS = { layout: 700, terms: 1500 };
let settling = { layout: "", terms: "", until: 0 };

/** It writes only text, and only what has changed, so that a screen reader is not made to repeat itself. */
export function render(view: View): void {
  const {
    title,
    message = "",
    tone,
    back,
    notice,
    lists,
    receipts,
    changes,
    choices,
    deal,
    field,
    actions,
    details,
    kept,
  } = view;
  const focused = document.activeElement;
  const status = element("status");
  if (tone) status.dataset.tone = tone;
  else delete status.dataset.tone;
  // The news is at the top, and the reader may have scrolled down to a button.
  const isNewScreen = element("lists").hidden === Boolean(lists) || element("back").textContent !== (back?.label ?? "");
  if ((tone && document.title !== title) || isNewScreen) scrollTo(0, 0);
  document.title = title;
  setText("title", title);
  setText("message", message);
  setText("back", back?.label);
  setItems("notice", notice && [{ ...notice, key: "notice" }]);
  setItems("receipts", receipts);
  setRows("changes", changes);

  element("lists").hidden = !lists;
  setItems("prices", lists?.prices);
  setText("note", lists?.pricesNote);
  setRows("balances", lists?.balances);
  element("trades").hidden = !lists?.history.length;
  setItems("history", lists?.history);

  element("deal").hidden = !deal;
  for (const id of ["action", "goods", "party", "description"] as const) setText(id, deal?.[id]);
  setRows("amounts", deal?.amounts);
  setRows("details", details);

  element("kept").hidden = !kept;
  setText("kept-note", kept?.note);
  element("kept-note").className = kept?.alert ? "alert" : "";
  setItems("files", kept?.files, true);
  setRows("proof", kept?.proof);

  element("choose").hidden = !choices;
  setOptions("choices", choices);

  element("field").hidden = !field;
  const input = element("quantity") as HTMLInputElement;
  if (field && input.value !== field.text) input.value = field.text;
  input.setAttribute("aria-invalid", String(Boolean(field?.invalid)));
  setText("hint", field?.hint);
  element("hint").className = field?.invalid ? "invalid" : "";
  setOptions("readings", field?.readings);

  element("actions").hidden = !actions;
  setText("heading", actions?.heading);
  setText("warning", actions?.warning);
  element("warning").className = actions?.alert ? "alert" : "";
  element("why").hidden = actions?.reason === undefined;
  const reason = element("reason") as HTMLTextAreaElement;
  if (reason.value !== (actions?.reason ?? "")) reason.value = actions?.reason ?? "";
  setText("toggle", actions?.toggle?.label);
  const settled = isSettled(view);
  for (const id of ["accept", "decline"] as const) {
    setText(id, actions?.[id]?.label);
    element(id).setAttribute("aria-disabled", String(!settled || !actions?.[id]?.action));
  }

  // A keyboard's focus must not go with a control that has gone.
  if (focused && (!focused.isConnected || focused.closest("[hidden]"))) status.focus({ preventScroll: true });
}

/** A new token on the same terms unsettles nothing, so a price that is only kept alive can always be accepted. */
function isSettled({ title, message, notice, changes, choices, offer, deal, actions }: View): boolean {
  const layout = JSON.stringify([
    title,
    message,
    choices?.length,
    !actions?.accept,
    !actions?.decline,
    actions?.toggle?.label,
    offer?.side,
  ]);
  const read = offer
    ? [offer.instrument, offer.price, offer.currency, offer.quantity, offer.unit, offer.description]
    : actions && changes && [changes, deal];
  const terms = JSON.stringify(read) ?? "";
  const waitMs =
    terms && settling.terms && terms !== settling.terms
      ? SETTLE_MS.terms
      : layout !== settling.layout
        ? SETTLE_MS.layout
        : 0;
  // Nothing was there to aim at before the first screen is shown.
  if (settling.layout) settling = { layout, terms, until: Math.max(settling.until, performance.now() + waitMs) };
  else if (actions || notice || changes) settling = { layout, terms, until: 0 };
  return performance.now() >= settling.until;
}

/** Keeps a row for as long as its key is there, so that a press or the focus stays with it. */
function setKeyed(group: HTMLElement, keys: string[], make: (key: string) => HTMLElement): HTMLElement[] {
  const rows = () => Array.from(group.children) as HTMLElement[];
  for (const row of rows()) if (!keys.includes(row.dataset.key ?? "")) row.remove();
  group.hidden = keys.length === 0;
  return keys.map((key, i) => {
    const row = rows().find(({ dataset }) => dataset.key === key) ?? make(key);
    row.dataset.key = key;
    if (group.children[i] !== row) group.insertBefore(row, group.children[i] ?? null);
    return row;
  });
}

function setLines(target: Element, [first = "", ...rest]: string[]): void {
  if (target.textContent === [first, ...rest].join(" ")) return;
  target.replaceChildren(create("b", first), ...rest.flatMap((line) => [" ", create("span", line)]));
}

/** A radio button goes with its quote, so a press that began on an old price picks no new one. */
function setOptions(id: string, options: Option[] = []): void {
  const radio = (value: string) => Object.assign(document.createElement("input"), { type: "radio", name: id, value });
  const values = options.map(({ value }) => value);
  for (const [i, label] of setKeyed(element(id), values, (value) =>
    create("label", radio(value), create("span")),
  ).entries()) {
    (label.firstChild as HTMLInputElement).checked = options[i]?.checked ?? false;
    setLines(label.lastChild as Element, options[i]?.lines ?? []);
  }
}

function setItems(id: string, items: Item[] = [], areButtons = false): void {
  const opens = (key: string) => items.find((item) => item.key === key)?.opens;
  const make = (value: string) =>
    areButtons || opens(value) ? Object.assign(create("button"), { type: "button", value }) : create("p");
  for (const [i, row] of setKeyed(
    element(id),
    items.map(({ key }) => key),
    make,
  ).entries()) {
    row.className = items[i]?.tone ?? "";
    setLines(row, items[i]?.lines ?? []);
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
