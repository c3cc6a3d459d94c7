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
<title>${desk}</title>
<link rel="icon" href="data:,">
<style>${raw(style)}</style>
</head>
<body data-desk="${desk}">
<main>
<button id="back" type="button" hidden></button>
<div id="status" role="status" tabindex="-1">
<h1 id="title">${desk}</h1>
<p id="message" hidden></p>
<noscript><p>This page needs JavaScript. Turn it on, or open the link in another browser.</p></noscript>
</div>
<div id="notice" class="items" aria-live="polite" hidden></div>
<div id="receipts" class="items" hidden></div>
<dl id="changes" hidden></dl>
<div id="lists" hidden>
<section aria-labelledby="prices-title">
<h2 id="prices-title">Prices</h2>
<div id="prices" class="items"></div>
<p id="note"></p>
</section>
<dl id="balances"></dl>
<section id="trades" aria-labelledby="trades-title">
<h2 id="trades-title">Your latest trades</h2>
<div id="history" class="items"></div>
<button id="export" type="button">Download all trades (CSV)</button>
<p id="exported" aria-live="polite"></p>
</section>
</div>
<fieldset id="choose" hidden>
<legend>You can accept one of these</legend>
<div id="choices" class="options"></div>
</fieldset>
<section id="deal" aria-label="Terms" hidden>
<p id="action"></p>
<p id="goods"></p>
<p id="party"></p>
<p id="description" dir="auto"></p>
<div id="field" hidden>
<label for="quantity">Quantity</label>
<div id="entry">
<input id="quantity" inputmode="decimal" autocomplete="off" spellcheck="false" aria-describedby="hint">
<button id="all" type="button">All</button>
</div>
<p id="hint" aria-live="polite"></p>
<div id="readings" class="options" role="radiogroup" aria-labelledby="hint"></div>
</div>
<dl id="amounts"></dl>
</section>
<div id="actions" hidden>
<p id="heading"></p>
<p id="why" hidden>
<label for="reason">What is wrong? You may leave this empty.</label>
<textarea id="reason" rows="3" maxlength="500" dir="auto"></textarea>
</p>
<p id="warning" aria-live="polite"></p>
<button id="accept" type="button" aria-describedby="action goods party amounts warning"></button>
<button id="decline" type="button" aria-describedby="heading warning"></button>
<button id="toggle" type="button" aria-describedby="heading"></button>
</div>
<dl id="details" hidden></dl>
<section id="kept" aria-labelledby="kept-title" hidden>
<h2 id="kept-title">Signed receipts</h2>
<p id="kept-note"></p>
<div id="files" class="items"></div>
<button id="print" type="button">Print</button>
<dl id="proof"></dl>
</section>
</main>
<script>${raw(script)}</script>
</body>
</html>`);
}
