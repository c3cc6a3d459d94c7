import { html } from "hono/html";
import type { Api } from "../../api/http/api.ts";
import { assetRoute } from "../../api/http/asset.ts";
import { readBytes } from "../../api/http/body.ts";
import { counted } from "../../ops/words.ts";
import { reference } from "../../platform/schema/fields.ts";
import { counterpartyFound } from "./counterparties.ts";
import { readOverview, SPANS, type Span } from "./overview.ts";
import { overviewView } from "./overview-view.ts";
import { type Html, note } from "./parts.ts";
import { MAX_STORIES, search } from "./search.ts";
import { searchText } from "./search-text.ts";
import type { Sources } from "./sources.ts";
import { storyView } from "./story-view.ts";

const isSpan = (name: string): name is Span => Object.hasOwn(SPANS, name);
const bundled = (name: string) => new URL(`bundle/${name}`, import.meta.url);
const searchUrl = (typed: string) => `ops?${new URLSearchParams({ q: searchText(typed) })}`;

/** Every link and redirect is relative, so the page works under any prefix and on an edge's own port alike. */
export function opsPageRoutes({ app }: Api, sources: Sources): void {
  app.get("/ops/", (c) => c.redirect(`../ops${new URL(c.req.url).search}`));
  assetRoute(app, "/ops/refresh.js", bundled("refresh.js"), "text/javascript");
  assetRoute(app, "/ops/style.css", bundled("style.css"), "text/css");
  // The form posts, so that a token that is pasted into it never gets into a URL or a proxy's log.
  app.post("/ops", async (c) => {
    const form = new URLSearchParams(new TextDecoder().decode(await readBytes(c)));
    return c.redirect(searchUrl(form.get("q") ?? ""), 303);
  });
  app.get("/ops", async (c) => {
    c.header("cache-control", "no-store");
    const { q = "", span: asked } = c.req.query();
    if (searchText(q) !== q) return c.redirect(searchUrl(q), 303);
    const span = asked && isSpan(asked) ? asked : "15m";
    const [overview, found] = await Promise.all([readOverview(sources, span), q.trim() && results(sources, q)]);
    const title = overview.alarms.length > 0 ? counted(overview.alarms.length, "alarm") : "No alarms";
    return c.html(page(title, q, found, overviewView(overview, span)));
  });
}

async function results(sources: Sources, q: string): Promise<Html> {
  const problem = reference.safeParse(q.trim()).error;
  if (problem) return note("No id or reference is like that: one has at most 255 characters, and no NUL.");
  const [found, counterparty] = await Promise.all([search(sources, q), counterpartyFound(sources, q)]);
  if (!found) return note("Postgres could not be read. Search again in a moment.");
  const notes = [
    found.stories.length === 0 &&
      !counterparty &&
      "No quote, accept, order or trade was found with exactly this id or reference.",
    found.more && `These are the newest ${MAX_STORIES} that match.`,
    !found.complete && "Not every waiting accept could be searched by its reference. A quote's id or token finds any.",
  ];
  return html`${notes.map((text) => text && note(text))}${counterparty}${found.stories.map(storyView)}`;
}

const page = (title: string, q: string, found: Html | string, overview: Html) => html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
  <title data-live="${title} · firmquote">firmquote</title><link rel="icon" href="data:,">
  <link rel="stylesheet" href="ops/style.css"><script type="module" src="ops/refresh.js" blocking="render"></script>
</head>
<body>
  <header>
    <h1><a href="ops">firmquote</a></h1>
    <form action="ops" method="post" autocomplete="off" role="search">
      <input type="search" name="q" value="${q}" aria-label="Id, reference or token"
        placeholder="Id, reference or token" spellcheck="false"><button>Search</button>
    </form>
    <a href="ops/queues">Bull Board</a>
  </header>
  <div id="stale" class="status bad" role="alert">
    <h2>This page is out of date</h2>The edge does not answer or has refused this key, or the page's script has not run.
  </div>
  <main>
    ${found && html`<section id="found"><h2>Search results</h2>${found}</section>`}
    <div id="live">${overview}</div>
  </main>
</body>
</html>`;
