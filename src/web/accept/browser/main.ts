import { onWake } from "../../../client/listen.ts";
import { keepCellsApart } from "../../shared/browser/typed-number.ts";
import type { Input } from "./facts.ts";
import { type Link, parseLink } from "./link.ts";
import { element, render } from "./render.ts";
import { Session } from "./session.ts";
import { StoredTap } from "./tap.ts";
import { type Action, type View, viewOf } from "./view.ts";

const COUNTDOWN_MS = 250;
/** The screen stands still while a finger is on it, for at most so long, and then until its click has come. */
const STILL_MS = { pressed: 3000, lifted: 200 };

const desk = document.body.dataset.desk ?? "";
const link = parseLink(location.href);

addEventListener("hashchange", () => location.reload());
if (link) start(link);
else render(viewOf({ desk, readAt: 0, input: {}, failing: {}, refused: true }, Date.now()));

function start(link: Link): void {
  const stored = new StoredTap(link, () => localStorage);
  const session = new Session(link, desk, stored, draw);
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
  const change = (input: Input): Action => ({ kind: "input", input });
  const toList: Action = { kind: "open", input: {} };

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
  for (const id of ["prices", "history"] as const) {
    on(id, "click", (target) => {
      const input = shown.lists?.[id].find(({ key }) => key === target.closest("button")?.value)?.opens;
      // So that the phone's own Back leads to the list, and not off the page.
      if (input && !history.state) history.pushState("opened", "");
      return input && { kind: "open", input };
    });
  }
  on("back", "click", () => toList);
  addEventListener("popstate", () => shown.back && session.act(toList));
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
  draw();
}

async function saveTrades(session: Session): Promise<void> {
  const note = element("exported");
  note.textContent = "Fetching them…";
  const file = await session.exportTrades();
  note.textContent = file ? "" : "That did not get through. Try again in a moment.";
  if (file)
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "trades.csv" }).click();
}
