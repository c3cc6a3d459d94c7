import { Cell, useCell } from "./cell.ts";
import { useSession } from "./session.ts";

const ticks = new Cell(0);
setInterval(() => ticks.set(ticks.value + 1), 500);

/** The time by the server's clock. The component is drawn again twice a second. */
export function useServerTime(): number {
  useCell(ticks);
  return useSession().client.serverTime();
}
