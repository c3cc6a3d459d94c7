import { options } from "preact";
import { Cell } from "../state/cell.ts";
import { route } from "../state/route.ts";

// The page is live, so a button can slide under a finger that was aimed at another. Whatever acts at one click says in
// `data-target` what it acts on. A click on such an element is ignored if another target has only just left that spot.

/** Longer than it takes a person to notice a move and hold back a click. */
const REACTION_MS = 700;
const TARGETS = "[data-target]";

interface Place {
  element: HTMLElement;
  target: string | undefined;
  box: DOMRect;
}

/** Counts them, so that the page can say that a click did nothing. */
export const ignoredClicks = new Cell(0);

let vacated: (Place & { at: number })[] = [];

export function guardClicks(): void {
  let drawnRoute = route.value;
  // Measured on both sides of each render, so that scrolling and resizing count as no move.
  options.debounceRendering = (render) =>
    queueMicrotask(() => {
      const before = [...document.querySelectorAll<HTMLElement>(TARGETS)].map(placeOf);
      render();
      const at = performance.now();
      vacated = [...vacatedJustBefore(at), ...before.filter(hasMoved).map((place) => ({ ...place, at }))];
      // Nobody is still aiming at what they have navigated away from.
      if (drawnRoute !== route.value) vacated = vacated.filter(({ element }) => element.isConnected);
      drawnRoute = route.value;
    });
  addEventListener("click", ignoreIfMisaimed, { capture: true });
}

function ignoreIfMisaimed(event: MouseEvent): void {
  const { target: clicked, clientX: x, clientY: y, detail } = event;
  if (!(clicked instanceof Element) || !clicked.closest("a, button")?.closest(TARGETS)) return;
  // A key has no spot, and acts on what has the focus.
  const wasAimedAt = ({ element, box }: Place) =>
    detail === 0 ? element.contains(clicked) : x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  const isClicked = ({ element, target }: Place) => element.contains(clicked) && element.dataset.target === target;
  if (vacatedJustBefore(event.timeStamp).filter(wasAimedAt).every(isClicked)) return;
  event.preventDefault();
  event.stopPropagation();
  // The second click of a double click was never a decision of its own.
  if (detail <= 1) ignoredClicks.set(ignoredClicks.value + 1);
}

const placeOf = (element: HTMLElement): Place => ({
  element,
  target: element.dataset.target,
  box: element.getBoundingClientRect(),
});

function hasMoved({ element, target, box }: Place): boolean {
  const now = placeOf(element);
  return now.target !== target || now.box.top !== box.top || now.box.left !== box.left;
}

const vacatedJustBefore = (time: number) => vacated.filter(({ at }) => time - at < REACTION_MS);
