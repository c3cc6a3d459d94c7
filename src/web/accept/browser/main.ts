import { onWake } from "../../../client/listen.ts";
import { keepCellsApart } from "../../shared/browser/typed-number.ts";
import { type Action, change } from "./actions.ts";
import { firstFacts } from "./facts.ts";
import { Keeper } from "./keeper.ts";
import { type Link, parseLink } from "./link.ts";
import { ReceiptStore } from "./receipt-store.ts";
import { element, render } from "./render.ts";
import { Session } from "./session.ts";
import { StoredTap } from "./tap.ts";
import { type View, viewOf } from "./view.ts";

const COUNTDOWN_MS = 250;
/** The screen stands still while a finger is on it, for at most so long, and then until its click has come. */
const STILL_MS = { pressed: 3000, lifted: 200 };

const desk = document.body.dataset.desk ?? "";
const link = parseLink(location.href);

addEventListener("hashchange", () => location.reload());
if (link) start(link);
else render(viewOf({ ...firstFacts(desk), refused: true }, Date.now()));

function start(link: Link): void {
  const stored = new StoredTap(link, () => localStorage);
  const session = new Session(link, desk, stored, () => {
    keeper.advance();
    draw();
  });
  const keeper = new Keeper(session, new ReceiptStore(link), draw);
  /** A tap acts on what was on the screen, not on what the facts have since become. */
  let shown: View;
  let stillUntil = 0;

  function draw(): void {
    if (performance.now() < stillUntil) return;
    shown = session.view();
    render(shown);
  }
  function on(id: string, event: string, actionOf: (target: HTMLInputElement) => Action | undefined): void {
    element(id).addEventListener(event, ({ target }) => {
      const action = actionOf(target as HTMLInputElement);
      stillUntil = 0;
      if (action) session.act(action);
    });
  }

  for (const id of ["accept", "decline", "toggle"] as const) {
    on(id, "click", () =>
      element(id).getAttribute("aria-disabled") === "true" ? undefined : shown.actions?.[id]?.action,
    );
  }
  on("choices", "change", ({ value }) => {
    const chosen = shown.choices?.find((choice) => choice.value === value)?.offer;
    return change({ chosen, was: undefined, asking: undefined });
  });
  on("quantity", "input", ({ value }) => change({ typed: value, reading: undefined, asking: undefined }));
  element("quantity").addEventListener("paste", keepCellsApart);
  on("all", "click", () => change({ typed: shown.field?.all, reading: shown.field?.all, asking: undefined }));
  on("readings", "change", ({ value }) => change({ reading: value }));
  on("reason", "input", ({ value }) => change({ reason: value }));
  const rowAt = <Row extends { key: string }>(target: Element, rows: Row[] = []) =>
    rows.find(({ key }) => key === target.closest("button")?.value);
  function open(action: Action | undefined): Action | undefined {
    // So that the phone's own Back leads to the screen before, and not off the page.
    if (action && !history.state) history.pushState("opened", "");
    return action;
  }
  for (const id of ["prices", "history"] as const)
    on(id, "click", (target) => open(rowAt(target, shown.lists?.[id])?.opens));
  on("receipts", "click", (target) => open(rowAt(target, shown.receipts)?.opens));
  on("notice", "click", () => open(shown.notice?.opens));
  on("back", "click", () => shown.back?.action);
  addEventListener("popstate", () => {
    if (shown.back?.action) session.act(shown.back.action);
    open(session.view().back?.action);
  });
  element("files").addEventListener("click", ({ target }) => {
    const file = rowAt(target as Element, shown.kept?.files);
    if (file) download(new Blob([file.text], { type: "application/json" }), file.name);
  });
  element("print").addEventListener("click", () => print());
  element("export").addEventListener("click", () => void saveTrades(session));

  const standStill = (ms: number) => () => {
    stillUntil = performance.now() + ms;
  };
  addEventListener("pointerdown", standStill(STILL_MS.pressed));
  for (const event of ["pointerup", "pointercancel"]) addEventListener(event, standStill(STILL_MS.lifted));

  addEventListener("storage", ({ key, newValue }) => key === stored.key && newValue && session.resume());
  onWake(() => session.refresh());
  setInterval(() => {
    if (!document.hidden) session.poll();
    draw();
  }, COUNTDOWN_MS);
  session.resume();
  keeper.advance();
  draw();
}

async function saveTrades(session: Session): Promise<void> {
  const note = element("exported");
  note.textContent = "Fetching them…";
  const file = await session.exportTrades();
  note.textContent = file ? "" : "That did not get through. Try again in a moment.";
  if (file) download(file, "trades.csv");
}

function download(file: Blob, name: string): void {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}
