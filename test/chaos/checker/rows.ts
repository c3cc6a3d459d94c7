export const indexBy = (rows, field) => new Map(rows.map((row) => [row[field], row]));

/** Rows whose field is null are left out. */
export function groupBy(rows, field) {
  const groups = new Map();
  for (const row of rows) {
    if (row[field] === null) continue;
    if (!groups.has(row[field])) groups.set(row[field], []);
    groups.get(row[field]).push(row);
  }
  return groups;
}

/** Says how `actual` departs from the fields of `expected`, or gives "" if it does not. */
export function differences(expected, actual) {
  return Object.keys(expected)
    .filter((field) => expected[field] !== actual[field])
    .map((field) => `${field} ${actual[field]}, not ${expected[field]}`)
    .join("; ");
}

export const iso = (time) => new Date(time).toISOString();

export const ANSWERS = { "trade.affirmed": "affirm", "trade.disputed": "dispute" };

/** Every version of every trade, as the desk's feed showed it. An affirm or a dispute makes none. */
export const tradesInFeed = (history) =>
  history.readers[0].events.filter(({ type }) => type.startsWith("trade.") && !ANSWERS[type]).map(({ data }) => data);
