export const STYLE = `
  :root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2330; --faint: #566173; --rule: #d9dde4;
    --strong: #1f5fbf; --pale: #a9c6f0; --warm: #d9730d; }
  @media (prefers-color-scheme: dark) {
    :root { --page: #12161d; --card: #1c222c; --ink: #e6e9ee; --faint: #a3adbd; --rule: #343d4b;
      --strong: #7db1ff; --pale: #3a567f; --warm: #f0a04b; }
  }
  * { box-sizing: border-box; margin: 0; }
  body { max-width: 72rem; margin: auto; padding: 1rem; background: var(--page); color: var(--ink);
    font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
  body, main, #live, #found, article { display: grid; gap: 0.75rem; grid-template-columns: minmax(0, 1fr); }
  a { color: var(--strong); }
  h1 { font-size: 1.2rem; } h1 a { color: inherit; text-decoration: none; }
  h2, h3 { font-size: 1rem; }
  code { font: 0.92em ui-monospace, monospace; }
  header, form, figcaption { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem 1rem; }
  form { flex: 1 1 22rem; flex-wrap: nowrap; gap: 0.5rem; }
  input, button { padding: 0.45rem 0.7rem; border: 1px solid var(--faint); border-radius: 6px; background: var(--card);
    color: inherit; font: inherit; }
  input { flex: 1; min-width: 0; }
  button { flex: none; }
  .card { padding: 0.75rem 1rem; border: 1px solid var(--rule); border-radius: 8px; background: var(--card); }
  .note, dt, th, time, .spans, figcaption span, td code { color: var(--faint); font-weight: normal; }
  .status { padding: 0.9rem 1rem; border-radius: 8px; color: #fff; }
  .status h2 { font-size: 1.4rem; }
  .status ul { padding: 0; list-style: none; }
  .status li { margin-top: 0.6rem; padding-top: 0.6rem; border-top: 1px solid #fff6; }
  .good { background: #1a7240; } .doubtful { background: #8a5a00; } .bad { background: #b3261e; }
  .figures { display: grid; gap: 0.75rem; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); }
  .figures dd { font-size: 1.25rem; font-weight: 600; }
  .charts { display: grid; gap: 0.75rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); }
  figcaption h2 { margin-right: auto; }
  figcaption i { display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.35em; background: currentColor; }
  .strong { color: var(--strong); } .pale { color: var(--pale); } .warm { color: var(--warm); }
  svg { display: block; margin-top: 0.5rem; }
  svg path { fill: currentColor; } svg line { stroke: var(--rule); } svg text { fill: var(--faint); font-size: 12px; }
  @media (max-width: 30rem) { svg text { font-size: 15px; } }
  .spans { text-align: right; } .spans a { padding: 0.3rem; }
  .spans [aria-current="true"] { color: var(--ink); font-weight: 600; text-decoration: none; }
  table { width: 100%; border-collapse: collapse; }
  th, td { padding: 0.3rem 0; text-align: right; } td { border-top: 1px solid var(--rule); }
  th:first-child, td:first-child { width: 60%; text-align: left; }
  th, td + td { white-space: nowrap; } th + th { padding-left: 0.75rem; }
  article dl { display: grid; gap: 0 1rem; grid-template-columns: max-content 1fr; }
  article ol { padding: 0; list-style: none; }
  article li { display: flex; flex-wrap: wrap; gap: 0 1rem; padding: 0.3rem 0; border-top: 1px solid var(--rule); }
  article li span { flex: 1 1 20rem; }
  .badge { padding: 0.1rem 0.6rem; border-radius: 1rem; background: var(--rule); font-size: 0.85rem; }
  #stale:not([hidden]) ~ main #live { opacity: 0.4; filter: grayscale(1); }
`;

/** Keeps the overview current, and says so when it cannot: an old "No alarms" must not pass for a new one. */
export const SCRIPT = `
  async function refresh() {
    const stale = document.getElementById("stale");
    try {
      const span = new URLSearchParams(location.search).get("span");
      const url = location.origin + "/ops" + (span ? "?" + new URLSearchParams({ span }) : "");
      const response = await fetch(url, { signal: AbortSignal.timeout(10000) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      document.getElementById("live").replaceChildren(...page.getElementById("live").childNodes);
      document.title = page.title;
      stale.hidden = true;
    } catch {
      document.title = "No answer · firmquote";
      stale.hidden = false;
    }
    setTimeout(refresh, 3000);
  }
  setTimeout(refresh, 3000);
`;
