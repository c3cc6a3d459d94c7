import { Cell, useCell } from "../state/cell.ts";
import { useSession } from "../state/session.ts";
import { timeLeft } from "../text/format.ts";

const URGENT_MS = 10_000;

const ticks = new Cell(0);
setInterval(() => ticks.set(ticks.value + 1), 500);

/** By the server's clock. */
export function Countdown({ until }: { until: string }) {
  useCell(ticks);
  const ms = Date.parse(until) - useSession().client.serverTime();
  return (
    <span class={ms < URGENT_MS ? "countdown warning" : "countdown"} role="timer">
      {ms > 0 ? timeLeft(ms) : "Time is up"}
    </span>
  );
}
