// Keeps the overview and the search results current, and says so when it cannot: an old "No alarms" must not pass for a
// new one.

const REST_MS = 3000;
const TIMEOUT_MS = 10_000;
/** A search is slow when many accepts wait. The page then rests this many times as long as it took, to spare Redis. */
const SEARCH_REST_FACTOR = 10;
const MAX_REST_MS = 10_000;

function byId(page: Document, id: string): HTMLElement {
  const element = page.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/** The page comes marked as out of date, so that it says so too if this script never runs. */
function showAsLive(page: Document): void {
  document.title = page.querySelector("title")?.dataset.live ?? "";
  byId(document, "stale").hidden = true;
}

async function refresh(): Promise<void> {
  const began = performance.now();
  const searching = document.getElementById("found") !== null;
  // The oldest browsers have no AbortSignal.timeout.
  const limit = new AbortController();
  setTimeout(() => limit.abort(), TIMEOUT_MS);
  try {
    // Not location.href, which fetch refuses if it holds a user name.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: limit.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const id of searching ? ["found", "live"] : ["live"]) {
      const [shown, fresh] = [byId(document, id), byId(page, id)];
      // What has not changed is left alone, so that text which is selected in it stays selected.
      if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
    }
    showAsLive(page);
  } catch {
    document.title = "No answer · firmquote";
    byId(document, "stale").hidden = false;
  }
  const searchRestMs = searching ? Math.min(SEARCH_REST_FACTOR * (performance.now() - began), MAX_REST_MS) : 0;
  setTimeout(refresh, Math.max(REST_MS, searchRestMs));
}

showAsLive(document);
setTimeout(refresh, REST_MS);
