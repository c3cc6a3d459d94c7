import { html, raw } from "hono/html";
import type { Edge } from "../../edge-parts.ts";
import type { Api } from "../../http/api.ts";
import { reference } from "../../http/fields.ts";
import type { Monitor } from "../alarms/monitor.ts";
import { BOARD_PATH } from "../board.ts";
import { counted } from "../words.ts";
import { SCRIPT, STYLE } from "./assets.ts";
import { readOverview, SPANS, type Span, unlessOutage } from "./overview.ts";
import { overviewView } from "./overview-view.ts";
import { type Html, note } from "./parts.ts";
import { findStories, MAX_STORIES } from "./story.ts";
import { storyView } from "./story-view.ts";

const isSpan = (name: string): name is Span => Object.hasOwn(SPANS, name);

export function overviewRoutes({ app }: Api, edge: Edge, monitor: Monitor): void {
  app.get("/ops/", (c) => c.redirect(`/ops${new URL(c.req.url).search}`));
  app.get("/ops/refresh.js", (c) => c.body(SCRIPT, 200, { "content-type": "text/javascript" }));
  app.get("/ops", async (c) => {
    const { q = "", span: asked } = c.req.query();
    const span = asked && isSpan(asked) ? asked : "15m";
    const [overview, found] = await Promise.all([readOverview(edge, monitor, span), q.trim() && search(edge, q)]);
    const title = overview.alarms.length > 0 ? counted(overview.alarms.length, "alarm") : "No alarms";
    c.header("cache-control", "no-store");
    return c.html(page(title, q, found, overviewView(overview, span)));
  });
}

async function search({ stores, pending }: Edge, q: string): Promise<Html> {
  const problem = reference.safeParse(q.trim()).error;
  if (problem) return note("No id or reference is like that: one has at most 255 characters, and no NUL.");
  const found = await unlessOutage(findStories(stores.postgres, pending, q));
  if (!found) return note("Postgres did not answer. Search again in a moment.");
  if (found.stories.length === 0) return note("No quote or trade has exactly this id or reference.");
  return html`${found.more && note(`These are the newest ${MAX_STORIES} that match.`)}${found.stories.map(storyView)}`;
}

const page = (title: string, q: string, found: Html | string, overview: Html) => html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · firmquote</title><link rel="icon" href="data:,">
  <style>${raw(STYLE)}</style><script type="module" src="/ops/refresh.js"></script>
</head>
<body>
  <header>
    <h1><a href="/ops">firmquote</a></h1>
    <form action="/ops" role="search">
      <input type="search" name="q" value="${q}" aria-label="Quote id, trade id or reference"
        placeholder="Quote id, trade id or reference" spellcheck="false"><button>Search</button>
    </form>
    <a href="${BOARD_PATH}">Bull Board</a>
  </header>
  <div id="stale" class="status bad" role="alert" hidden>
    <h2>The edge does not answer, or has refused this key</h2>What is below is out of date.
  </div>
  <main>
    ${found && html`<section id="found"><h2>Search results</h2>${found}</section>`}
    <div id="live">${overview}</div>
  </main>
</body>
</html>`;
