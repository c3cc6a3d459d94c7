import { onWake } from "../../../client/listen.ts";
import { keepCellsApart } from "../../shared/browser/typed-number.ts";
import type { Facts } from "./facts.ts";
import { type Link, parseLink } from "./link.ts";
import { Offers } from "./offers.ts";
import { element, render } from "./render.ts";
import { Sender } from "./sender.ts";
import { StoredTap } from "./tap.ts";
import { type View, viewOf } from "./view.ts";

/** How often a page in view asks whether the desk, or another phone, has changed something. */
const REFRESH_MS = 5000;
const COUNTDOWN_MS = 250;

const link = parseLink(location);
const facts: Facts = {
  desk: document.body.dataset.desk ?? "",
  offers: [],
  groupUnknown: false,
  chosen: link?.quoteId.toLowerCase() ?? "",
  confirming: false,
  tappedElsewhere: false,
  unreachable: false,
  refused: !link,
};

addEventListener("hashchange", () => location.reload());
if (link) start({ ...link, quoteId: facts.chosen });
else render(viewOf(facts, Date.now()));

function start(link: Link): void {
  const stored = new StoredTap(link);
  const offers = new Offers(link, facts, changed);
  const sender = new Sender(facts, offers, stored, changed);
  /** A tap sends what was on the screen, not what the facts have since become. */
  let shown: View;

  function draw(): void {
    shown = viewOf(facts, offers.serverTime());
    render(shown);
  }
  function changed(): void {
    sender.advance();
    draw();
  }
  function on(id: string, event: string, change: (value: string) => Partial<Facts>): void {
    element(id).addEventListener(event, ({ target }) => {
      Object.assign(facts, change((target as HTMLInputElement).value));
      draw();
    });
  }

  for (const id of ["accept", "decline"] as const) {
    element(id).addEventListener("click", () => {
      const tap = shown.actions?.[id]?.tap;
      if (tap && element(id).getAttribute("aria-disabled") !== "true") sender.tap(tap);
    });
  }
  on("toggle", "click", () => ({ confirming: !facts.confirming }));
  on("choices", "change", (chosen) => ({ chosen, confirming: false }));
  on("quantity", "input", (typed) => ({ typed, reading: undefined }));
  element("quantity").addEventListener("paste", keepCellsApart);
  on("readings", "change", (reading) => ({ reading }));

  const refresh = () => document.hidden || offers.refresh();
  stored.onOtherTab((tap) => sender.resume(tap));
  onWake(refresh);
  setInterval(refresh, REFRESH_MS);
  setInterval(draw, COUNTDOWN_MS);
  const tap = stored.read();
  if (tap) sender.resume(tap);
  changed();
  offers.refresh();
}
