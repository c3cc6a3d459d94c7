import { useState } from "preact/hooks";
import { useCell } from "../state/cell.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { useLive } from "../state/live.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { MAX_SETTLED, readUnsettled, type Unsettled } from "../state/unsettled.ts";
import { settlementWords } from "../text/deal.ts";
import { boundary, counted, isolated, sentences } from "../text/format.ts";
import { sum } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";

interface Props {
  counterpartyId: string;
  currency: string;
  /** The cut-off, if there is one. Null while it is being typed. */
  to: Date | undefined | null;
}

/** What is settled is exactly the trades, at the versions, whose sum is on the screen. */
export function SettlePanel({ counterpartyId, currency, to }: Props) {
  const { decisions } = useSession();
  const name = useDirectory().nameOf(counterpartyId);
  const draft = useDraft(`settle ${counterpartyId} ${currency}`, { reference: "" });
  useCell(decisions.byForm);
  const live = useLive({
    inputs: { to },
    on: ["trade"],
    everyMs: 30_000,
    read: async (client, options) =>
      to === null ? [] : readUnsettled(client, { counterpartyId, currency, to }, MAX_SETTLED, options),
  });
  const { trades, hasChanged, newer, takeAll } = useAgreedTrades(live.data);

  const payment = settlementWords(sum(trades.map(({ payment }) => payment)), currency, name);
  const which = `${counted(trades.length, "trade")} in ${currency}${to ? `, booked before ${boundary(to)}` : ""}`;
  const reference = draft.values.reference.trim() || null;
  const close = () => go("close");
  const take = (
    <button type="button" class="small" onClick={takeAll}>
      Take the new balance
    </button>
  );

  function balance() {
    // The books may or may not hold that settlement by now. Its own notice has its terms.
    if (!live.data || decisions.isUnderWay(draft.name)) return null;
    if (to === null) return <p class="warning">Finish the date in “Booked before”, or clear it.</p>;
    if (trades.length === 0) return <p class="warning">No trade of this balance is left to settle.</p>;
    return (
      <>
        <div class="preview">
          <strong>{payment}</strong>
          <p>
            The net of {which}
            {!to && ", with no cut-off"}.
            {trades.length === MAX_SETTLED &&
              " These are the oldest, and as many as one settlement takes. Settle again for the rest."}
          </p>
        </div>
        {hasChanged && (
          <Notice tone="doubtful" title="The sum has changed." actions={take}>
            Someone has amended, cancelled, settled or disputed some of its trades since you opened this.
          </Notice>
        )}
        {newer > 0 && (
          <Notice tone="doubtful" title="The balance has moved since this sum was made." actions={take}>
            This leaves {counted(newer, "newer trade")} for a later settlement.
          </Notice>
        )}
      </>
    );
  }

  return (
    <Card title="Settle a balance" live={live} onClose={close}>
      <DecisionForm
        draft={draft}
        action="Settle balance"
        ready={trades.length > 0 && !hasChanged}
        label={() => sentences(`Settle ${which}: ${payment}`, reference && `Reference ${isolated(reference)}`)}
        send={(client, options) => client.createSettlement({ counterpartyId, currency, trades, reference }, options)}
        onDone={close}
        onClose={close}
      >
        {balance()}
        <TextField label="Payment reference" shared {...draft.bind("reference")} />
        <p class="faint">
          Settling records that this was paid, and frees its credit. It cannot be undone. Disputed trades are left out.
        </p>
      </DecisionForm>
    </Card>
  );
}

/**
 * The person may already have paid the first sum that they saw, so later trades do not join it unasked. If one of its
 * own trades changes, the balance as it now stands is shown instead, and has to be taken.
 */
function useAgreedTrades(unsettled: Unsettled[] | undefined) {
  const [agreed, setAgreed] = useState(unsettled);
  // The list is absent while a new cut-off is being read.
  if (agreed !== unsettled && !(unsettled && agreed?.length)) setAgreed(unsettled);

  const payments = new Map(agreed?.map(({ id, payment }) => [id, payment]));
  const all = unsettled ?? [];
  const unchanged = all.filter(({ id, payment }) => payments.get(id) === payment);
  const hasChanged = unchanged.length < payments.size;
  const trades = hasChanged ? all : unchanged;
  return { trades, hasChanged, newer: all.length - trades.length, takeAll: () => setAgreed(unsettled) };
}
