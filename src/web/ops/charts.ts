import { html } from "hono/html";
import { type Bar, TICK_SECONDS } from "../../ops/activity.ts";
import { duration, figure } from "../../ops/words.ts";
import { addSeconds, type Instant, secondsBetween } from "../../platform/time.ts";
import type { Html } from "./parts.ts";

export const BARS = 90;

const [LEFT, TOP, WIDTH, HEIGHT] = [64, 10, 450, 140];
const BAR_WIDTH = WIDTH / BARS;

export interface Activity {
  from: Instant;
  /** The last bar may have only part of its time behind it. */
  until: Instant;
  barSeconds: number;
  bars: Bar[];
}

interface Series {
  name: string;
  /** The class that gives it its colour. */
  colour: string;
  /** Where the top of its bar is. Later series are drawn in front. */
  top(bar: Bar): number;
}

export function rateChart(activity: Activity): Html {
  const { from, until, barSeconds } = activity;
  const secondsOf = (index: number) =>
    Math.max(TICK_SECONDS, Math.min(barSeconds, secondsBetween(from, until) - index * barSeconds));
  return chart(
    "Accepts decided per second",
    activity,
    (rate) => (rate < 1 ? String(+rate.toPrecision(2)) : figure(rate)),
    [
      { name: "rejected", colour: "warm", top: (bar) => (bar.accepted + bar.rejected) / secondsOf(bar.index) },
      { name: "accepted", colour: "strong", top: (bar) => bar.accepted / secondsOf(bar.index) },
    ],
  );
}

export function latencyChart(activity: Activity): Html {
  // The percentiles of ticks cannot be combined, so a bar of several shows the highest.
  const of = activity.barSeconds > TICK_SECONDS ? ` of the worst ${TICK_SECONDS} s` : "";
  return chart("Time from receipt to decision", activity, duration, [
    { name: `99th percentile${of}`, colour: "pale", top: ({ p99Ms }) => p99Ms ?? 0 },
    { name: `median${of}`, colour: "strong", top: ({ medianMs }) => medianMs ?? 0 },
  ]);
}

/** The next round number that has a round half. */
function ceiling(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

function chart(title: string, activity: Activity, show: (value: number) => string, series: Series[]): Html {
  const { from, barSeconds, bars } = activity;
  const peak = Math.max(0, ...series.flatMap(({ top }) => bars.map(top)));
  const most = ceiling(peak || 2);
  const y = (value: number) => TOP + HEIGHT * (1 - value / most);

  const grid = [0, most / 2, most].map(
    (value) => html`<line x1="${LEFT}" x2="${LEFT + WIDTH}" y1="${y(value)}" y2="${y(value)}" />
      <text x="${LEFT - 6}" y="${y(value) + 4}" text-anchor="end">${show(value)}</text>`,
  );
  const times = [0, BARS / 3, (2 * BARS) / 3, BARS].map((index) => {
    const clock = addSeconds(from, index * barSeconds).slice(11, 16);
    return html`<text x="${LEFT + index * BAR_WIDTH}" y="${TOP + HEIGHT + 18}" text-anchor="middle">${clock}</text>`;
  });
  const shapes = series.map(({ colour, top }) => {
    // However small, a bar that is not zero is a pixel high.
    const outlines = bars
      .filter((bar) => top(bar) > 0)
      .map((bar) => {
        const height = Math.max(1, y(0) - y(top(bar))).toFixed(1);
        return `M${LEFT + bar.index * BAR_WIDTH} ${y(0)}v-${height}h${BAR_WIDTH - 1}v${height}z`;
      });
    return html`<path class="${colour}" d="${outlines.join("")}" />`;
  });
  const legend = series.toReversed().map(({ name, colour }) => html`<span><i class="${colour}"></i>${name}</span>`);
  return html`<figure class="card">
    <figcaption><h2>${title}</h2>${legend}</figcaption>
    <svg viewBox="0 0 538 174" role="img" aria-label="${title}: at most ${show(peak)}">${grid}${times}${shapes}</svg>
  </figure>`;
}
