import { Connection } from "../../../client/connection.ts";
import { onWake } from "../../../client/listen.ts";
import { type Link, parseLink } from "./link.ts";
import { Offer } from "./offer.ts";
import { element, render } from "./render.ts";
import { StoredTap } from "./tap.ts";
import { type Facts, viewOf } from "./view.ts";

/** How often a page in view asks whether the desk, or another phone, has changed something. */
const REFRESH_MS = 5000;
const COUNTDOWN_MS = 250;

const link = parseLink(location);
const facts: Facts = {
  desk: document.body.dataset.desk ?? "",
  tapped: false,
  tappedEarlier: false,
  pending: false,
  unreachable: false,
  refused: !link,
};

addEventListener("hashchange", () => location.reload());
if (link) start(link);
else render(viewOf(facts, Date.now()));

function start(link: Link): void {
  const connection = new Connection(link.apiUrl, link.secret);
  const tap = new StoredTap(link);
  facts.tapped = tap.underThisLink;
  facts.tappedEarlier = tap.underAnyLink;

  const draw = () => render(viewOf(facts, connection.serverTime()));
  const refresh = () => document.hidden || offer.refresh();
  const offer = new Offer(connection, link.quoteId, facts, () => {
    if (offer.decided) tap.clear();
    draw();
  });

  element("accept").addEventListener("click", () => {
    tap.save();
    offer.accept();
  });
  tap.onOtherTab(() => offer.accept());
  onWake(refresh);
  setInterval(refresh, REFRESH_MS);
  setInterval(draw, COUNTDOWN_MS);
  draw();
  offer.refresh();
}
