/** A tag for paths, in which each value stays one segment. */
export function path(parts: TemplateStringsArray, ...segments: string[]): string {
  // A URL drops a segment of dots even when it is escaped, and what is left would be another route.
  const bad = segments.findIndex((segment) => typeof segment !== "string" || /^\.{0,2}$/.test(segment));
  if (bad >= 0) throw new TypeError(`${JSON.stringify(segments[bad])} is not an id.`);
  return String.raw(parts, ...segments.map(encodeURIComponent));
}

export function withQuery(route: string, query: object): string {
  const entries = Object.entries(asJson(query)).map(([name, value]) => [name, String(value)]);
  return entries.length === 0 ? route : `${route}?${new URLSearchParams(entries)}`;
}

/**
 * A copy as it will be sent, which later changes to the original do not reach. JSON writes NaN and an invalid Date as
 * null, which to the server means "no limit" or "the default", so those are refused.
 */
export const asJson = <Value extends object>(value: Value): Value =>
  copy(value, (name, given) => {
    throw new TypeError(`${name} is ${given}${typeof given === "bigint" ? "n: send it as a string" : ""}.`);
  });

/**
 * The same for the items of a batch, of which none may spoil another. Such a value is sent in an array, which no field
 * of an item takes, so the server refuses that item alone and names the field.
 */
export const itemsAsJson = <Item extends object>(items: Item[]): Item[] => copy(items, (_, given) => [String(given)]);

function copy<Value>(value: Value, inPlaceOf: (name: string, given: unknown) => unknown): Value {
  return JSON.parse(
    JSON.stringify(value, function (this: Record<string, unknown>, name, written) {
      const given = this[name];
      const isLost = (typeof given === "number" || given instanceof Date) && !Number.isFinite(Number(given));
      return isLost || typeof written === "bigint" ? inPlaceOf(name, given) : written;
    }),
  );
}
