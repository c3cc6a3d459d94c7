/** A symbol as the API stores it. */
export const symbolOf = (typed: string) => typed.normalize("NFKC").toUpperCase().normalize().trim().replace(/ +/g, " ");

/** A known symbol that a new one was probably meant to be. */
export interface Resemblance {
  symbol: string;
  /** They differ only in spaces and separators, so the API refuses to quote the new one. */
  isTwin: boolean;
}

export function resemblanceOf(symbol: string, known: string[]): Resemblance | undefined {
  if (symbol === "" || known.includes(symbol)) return undefined;
  const spelling = spellingOf(symbol);
  const near = known.filter((other) => isAtMostOneSlip(spelling, spellingOf(other)));
  const twin = near.find((other) => spellingOf(other) === spelling);
  const nearest = twin ?? near[0];
  return nearest === undefined ? undefined : { symbol: nearest, isTwin: twin !== undefined };
}

/** With no spaces, and no separators between letters. Those beside digits stay: 1.5% is not 15%. */
const spellingOf = (symbol: string) => symbol.replace(/ /g, "").replace(/(\p{L})[\p{Pd}−/_.:]+(?=\p{L})/gu, "$1");

/** A slip is one character too many, too few or wrong, or two neighbours swapped. */
function isAtMostOneSlip(a: string, b: string): boolean {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const swapped = x.charAt(1) + x.charAt(0) + x.slice(2);
  return x.slice(1) === y.slice(1) || x.slice(1) === y || x === y.slice(1) || swapped === y;
}
