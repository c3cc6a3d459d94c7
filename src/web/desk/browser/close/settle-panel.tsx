import { useEffect, useState } from "preact/hooks";
import type { Balance, CallOptions, Firmquote } from "../../../../client/index.ts";
import { useCell } from "../state/cell.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { type Live, take } from "../state/live.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { paymentWords } from "../text/deal.ts";
import { counted } from "../text/format.ts";
import { paymentOf, sum } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";

/** The most that one settlement takes. */
const MAX_TRADES = 10_000;

interface Props {
  filter: { counterpartyId: string; currency: string; to?: Date };
  /** As it is now. */
  balance: Balance | undefined;
}

/** Its sum is not live: what is settled is exactly the trades, at the versions, whose sum was on the screen. */
export function SettlePanel({ filter, balance }: Props) {
  const { counterpartyId, currency } = filter;
  const { client, decisions } = useSession();
  const name = useDirectory().nameOf(counterpartyId);
  const draft = useDraft(`settle ${counterpartyId} ${currency}`, { reference: "" });
  const decision = useCell(decisions.byForm).get(draft.name);
  const [snapshot, setSnapshot] = useState<Live<Awaited<ReturnType<typeof readTrades>>>>({});
  const [readings, setReadings] = useState(0);
  const readAgain = () => setReadings((count) => count + 1);

  useEffect(() => {
    const stop = new AbortController();
    setSnapshot({});
    readTrades(client, filter, { signal: stop.signal }).then(
      (data) => setSnapshot({ data }),
      (error) => stop.signal.aborted || setSnapshot({ error }),
    );
    return () => stop.abort();
  }, [client, readings]);
  useEffect(() => {
    if (decision?.phase === "refused") readAgain();
  }, [decision]);

  const { trades = [], net = "0" } = snapshot.data ?? {};
  const isPart = trades.length === MAX_TRADES;
  const hasMoved = snapshot.data && balance && !isPart && (balance.trades !== trades.length || balance.net !== net);
  const settlement = { counterpartyId, currency, trades, reference: draft.values.reference.trim() || null };
  const close = () => go("close");
  const again = (
    <button type="button" class="small" onClick={readAgain}>
      Take the new balance
    </button>
  );

  return (
    <Card title="Settle a balance" live={snapshot} onClose={close}>
      <DecisionForm
        draft={draft}
        action="Settle balance"
        ready={trades.length > 0}
        label={() => `Settle ${counted(trades.length, "trade")}: ${paymentWords(net, currency, name)}`}
        send={(client, options) => client.createSettlement(settlement, options)}
        onDone={close}
        onClose={close}
      >
        {snapshot.data && (
          <div class="preview">
            <strong>{paymentWords(net, currency, name)}</strong>
            <p>
              The net of {counted(trades.length, "trade")} in {currency}.
              {isPart && " These are the oldest, and as many as one settlement takes. Settle again for the rest."}
            </p>
          </div>
        )}
        {hasMoved && (
          <Notice tone="doubtful" title="The balance has moved since this sum was made." actions={again}>
            Newer trades are left for a later settlement.
          </Notice>
        )}
        <TextField label="Payment reference" placeholder="The counterparty sees it" {...draft.bind("reference")} />
        <p class="faint">Settling records that this was paid, and frees its credit. It cannot be undone.</p>
      </DecisionForm>
    </Card>
  );
}

async function readTrades(client: Firmquote, filter: Props["filter"], options: CallOptions) {
  const trades = await take(MAX_TRADES, client.listTrades({ ...filter, status: "booked", limit: 1000 }, options));
  return { trades: trades.map(({ id, version }) => ({ id, version })), net: sum(trades.map(paymentOf)) };
}
