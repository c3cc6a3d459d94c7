import { Blotter } from "./blotter.tsx";
import { TradePanel } from "./panel.tsx";

/** #trades, #trades/ID and #trades/ID/ACTION. */
export function TradesScreen({ path: [id, action] }: { path: string[] }) {
  return (
    <div class="columns">
      <Blotter selected={id} />
      {id && <TradePanel key={id} id={id} action={action} />}
    </div>
  );
}
