/** The rest are in the run's violations.log. */
const SHOWN_PER_RULE = 3;

const figure = (count) => count.toLocaleString("en-US");
const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
const row = (label, text) => `  ${label.padEnd(44)}${text.padStart(11)}`;

const breakdown = (title, counts) => [
  row(title, figure(sum(counts))),
  ...Object.keys(counts)
    .sort()
    .map((name) => row(`  ${name}`, figure(counts[name]))),
];

function resumptions(resumeMs) {
  return [...new Set(resumeMs.map(({ kind }) => kind))].sort().map((kind) => {
    const times = resumeMs.flatMap((one) => (one.kind === kind ? one.ms : [])).sort((a, b) => a - b);
    return row(`${kind}: ms to trade, median, most`, `${times[times.length >> 1]}, ${times.at(-1)}`);
  });
}

export function progressLine({ seed, phase, history, faults }, elapsedMs) {
  const figures = {
    attempts: sum(history.attempts),
    quotes: history.quotes.size,
    faults: sum(faults),
    incidents: history.incidents.length,
  };
  const counts = Object.entries(figures).map(([name, count]) => `${figure(count)} ${name}`);
  return `seed ${seed}, ${Math.round(elapsedMs / 1000)} s, ${phase}: ${counts.join(", ")}`;
}

export function summary(
  title,
  { attempts, counts, rejections, faults, recoveryMs, resumeMs, pauses = {}, violations },
) {
  return [
    title,
    ...breakdown("accept attempts", attempts),
    ...Object.entries(counts).map(([name, count]) => row(name, figure(count))),
    ...breakdown("rejections", rejections),
    ...breakdown("faults", faults),
    ...resumptions(resumeMs),
    ...Object.entries(pauses).map(([step, ms]) => row(`pause: ${step}`, `${figure(ms)} ms`)),
    row("every process traded again within", Number.isFinite(recoveryMs) ? `${figure(recoveryMs)} ms` : "unknown"),
    row("violations", figure(violations.length)),
  ].join("\n");
}

export function violationLines(violations) {
  return [...new Set(violations.map(({ rule }) => rule))].flatMap((rule) => {
    const broken = violations.filter((violation) => violation.rule === rule);
    const shown = broken.slice(0, SHOWN_PER_RULE).map(({ text }) => `    ${text}`);
    return [`  VIOLATED ${figure(broken.length)} times: ${rule}`, ...shown];
  });
}

export function total(results) {
  function added(field) {
    const counts = {};
    for (const [name, count] of results.flatMap((result) => Object.entries(result[field]))) {
      counts[name] = (counts[name] ?? 0) + count;
    }
    return [field, counts];
  }
  return {
    ...Object.fromEntries(["attempts", "counts", "rejections", "faults"].map(added)),
    recoveryMs: Math.max(...results.map(({ recoveryMs }) => recoveryMs)),
    resumeMs: results.flatMap(({ resumeMs }) => resumeMs),
    violations: results.flatMap(({ violations }) => violations),
  };
}
