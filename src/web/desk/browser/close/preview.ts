import type { Balance, CallOptions, Firmquote } from "../../../../client/index.ts";
import { take } from "../state/live.ts";

export interface Preview {
  balances: Balance[];
  /** They hold no trade that was booked at this time or later. Absent if there are none. */
  until?: string | undefined;
}

/**
 * The balances up to the cut-off or the newest trade, whichever is earlier. A count and a sum alone would not do: if a
 * colleague settled a previewed load, the run would take the next load of the same size for it.
 */
export async function readPreview(
  client: Firmquote,
  { to }: { to: Date | undefined },
  options: CallOptions,
): Promise<Preview> {
  const [newest] = await take(1, client.listTrades({ order: "desc", limit: 1 }, options));
  if (!newest) return { balances: [] };
  const until = new Date(Math.min(Date.parse(newest.bookedAt) + 1, to?.getTime() ?? Infinity)).toISOString();
  return { balances: await client.listBalances({ to: until }, options), until };
}
