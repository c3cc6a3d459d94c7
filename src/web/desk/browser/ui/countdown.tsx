import { useServerTime } from "../state/clock.ts";
import { timeLeft } from "../text/format.ts";

const URGENT_MS = 10_000;

export function Countdown({ until }: { until: string }) {
  const ms = Date.parse(until) - useServerTime();
  return (
    <span class={ms < URGENT_MS ? "countdown warning" : "countdown"} role="timer">
      {ms > 0 ? timeLeft(ms) : "Time is up"}
    </span>
  );
}
