import { html, raw } from "hono/html";

/** The script fills in each element that has an id, and hides those that it has nothing for. */
export function acceptPage({ desk, script, style }: { desk: string; script: string; style: string }): string {
  return String(html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="robots" content="noindex">
<meta name="format-detection" content="telephone=no">
<title>An offer from ${desk}</title>
<link rel="icon" href="data:,">
<style>${raw(style)}</style>
</head>
<body data-desk="${desk}">
<main>
<div id="status" role="status" tabindex="-1">
<h1 id="title">An offer from ${desk}</h1>
<p id="message" hidden></p>
<noscript><p>This page needs JavaScript. Turn it on, or open the link in another browser.</p></noscript>
</div>
<section id="deal" aria-label="Terms" hidden>
<p id="action"></p>
<p id="goods"></p>
<p id="party"></p>
<p id="description" dir="auto"></p>
<dl id="amounts"></dl>
</section>
<div id="offer" hidden>
<p id="countdown" role="timer"></p>
<p id="binding">Accepting is binding, and cannot be undone.</p>
<button id="accept" type="button" aria-describedby="action goods party amounts binding"></button>
</div>
<dl id="details" hidden></dl>
</main>
<script>${raw(script)}</script>
</body>
</html>`);
}
