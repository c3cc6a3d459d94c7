import type { Trade } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { hrefOf } from "../state/route.ts";
import { dealWords } from "../text/deal.ts";
import { Moment, Status } from "../ui/parts.tsx";

/** The trades that were booked to correct another, newest first. */
export function Corrections({ corrections }: { corrections: Trade[] }) {
  const { nameOf } = useDirectory();
  if (corrections.length === 0) return null;
  return (
    <>
      <h3>Corrections already booked</h3>
      <ol class="versions">
        {corrections.map((trade) => (
          <li key={trade.id}>
            <a href={hrefOf("trades", trade.id)}>{dealWords(trade, nameOf(trade.counterpartyId))}</a>
            {trade.changeReason && <q dir="auto">{trade.changeReason}</q>}
            <span class="faint">
              <Moment time={trade.bookedAt} /> <Status status={trade.status} />
            </span>
          </li>
        ))}
      </ol>
    </>
  );
}
