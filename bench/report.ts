export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const format = (n) => n.toLocaleString("en", { maximumFractionDigits: n >= 100 ? 0 : n >= 10 ? 1 : 2 });

/** The median, with the range if there are several values. */
export function cell(values) {
  const present = values.filter((value) => value !== undefined);
  if (present.length === 0) return "";
  const range = present.length > 1 ? ` (${format(Math.min(...present))}–${format(Math.max(...present))})` : "";
  return format(median(present)) + range;
}

export function printTable(header, rows) {
  const all = [header, header.map(() => "---"), ...rows];
  const widths = header.map((_, i) => Math.max(...all.map((row) => row[i].length)));
  console.log(`\n${all.map((row) => `| ${row.map((text, i) => text.padEnd(widths[i])).join(" | ")} |`).join("\n")}`);
}

/** Horizontal bars, as an SVG that reads on a light or a dark page. */
export function barChart(title, bars) {
  const most = Math.max(...bars.map(({ value }) => value));
  const rows = bars.map(({ label, value, ours }, i) => {
    const [y, width] = [44 + 30 * i, Math.round((400 * value) / most)];
    return `<text x="212" y="${y + 15}" text-anchor="end">${label}</text>
  <rect x="220" y="${y}" width="${width}" height="20" rx="2" fill="${ours ? "#1f6feb" : "#9aa4af"}"/>
  <text x="${226 + width}" y="${y + 15}">${format(value)}</text>`;
  });
  const height = 54 + 30 * bars.length;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 690 ${height}" width="690" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
  <title>${title}</title>
  <rect width="690" height="${height}" rx="6" fill="#fff"/>
  <text x="16" y="26" font-weight="bold">${title}</text>
  ${rows.join("\n  ")}
</svg>
`;
}
