import { Connection } from "../../client/connection.ts";
import { Offer } from "./offer.ts";
import { element, render } from "./render.ts";
import { type Facts, viewOf } from "./view.ts";

/** How often a page in view asks whether the desk, or another phone, has changed something. */
const REFRESH_MS = 5000;
const COUNTDOWN_MS = 250;

const quoteId = location.pathname.replace(/.*\//, "");
// A link in a message often takes the full stop or bracket after it along.
const secret = /^#(fql_[\w-]+)/.exec(location.hash)?.[1];

/** That Accept was tapped, kept until the outcome is known so that a reload goes on sending. It holds no secret. */
const TAP = `firmquote:tapped:${quoteId}`;

/** A browser may forbid storage. Then a reload before the accept has arrived shows the offer again, which is safe. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const facts: Facts = {
  desk: document.body.dataset.desk ?? "",
  tapped: Boolean(withStorage((storage) => storage.getItem(TAP))),
  pending: false,
  unreachable: false,
  refused: !secret,
};

addEventListener("hashchange", () => location.reload());
if (secret) start(new Connection(new URL("..", location.href).href, secret));
else render(viewOf(facts, Date.now()));

function start(connection: Connection): void {
  const draw = () => render(viewOf(facts, connection.serverTime()));
  const refresh = () => document.hidden || offer.refresh();
  const offer = new Offer(connection, quoteId, facts, () => {
    if (offer.decided) withStorage((storage) => storage.removeItem(TAP));
    draw();
  });

  element("accept").addEventListener("click", () => {
    withStorage((storage) => storage.setItem(TAP, "1"));
    offer.accept();
  });
  addEventListener("storage", ({ key, newValue }) => key === TAP && newValue && offer.accept());
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, REFRESH_MS);
  setInterval(draw, COUNTDOWN_MS);
  draw();
  offer.refresh();
}
