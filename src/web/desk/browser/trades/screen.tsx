import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";
import { Blotter } from "./blotter.tsx";
import { BookForm } from "./book-form.tsx";
import { TradePanel } from "./panel.tsx";

/** #trades, #trades/book, #trades/ID and #trades/ID/ACTION. */
export function TradesScreen({ path: [first, action] }: { path: string[] }) {
  const isBooking = useSession().can("trades") && first === "book";
  const id = first === "book" ? undefined : first;
  return (
    <div class="columns">
      <Blotter selected={id} />
      {id && <TradePanel key={id} id={id} action={action} />}
      {isBooking && (
        <Card title="Book a trade" onClose={() => go("trades")}>
          <BookForm />
        </Card>
      )}
    </div>
  );
}
