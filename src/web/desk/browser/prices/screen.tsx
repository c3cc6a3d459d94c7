import { useState } from "preact/hooks";
import { v4 } from "uuid";
import { useServerTime } from "../state/clock.ts";
import { useDraft } from "../state/draft.ts";
import { useSession } from "../state/session.ts";
import { amount } from "../text/format.ts";
import { LatestTrades } from "../trades/latest.tsx";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Board } from "./board.tsx";
import { MAX_PRICES, useStanding } from "./standing.ts";
import { RefusedCard, UsedUpCard } from "./stopped.tsx";

/** #prices */
export function PricesScreen() {
  const standing = useStanding(useServerTime());
  /** Each press makes a new decision, so that one which is unanswered is not in the way of the next. */
  const [pull, setPull] = useState<string>();
  const pullAll = useSession().can("quote") && (
    <button type="button" class="small" aria-expanded={pull !== undefined} onClick={() => setPull(`pull all ${v4()}`)}>
      Pull all
    </button>
  );
  return (
    <div class="stack prices">
      {pull && <PullAllPanel key={pull} name={pull} onClose={() => setPull(undefined)} />}
      <Card title="Prices" live={standing} tools={pullAll}>
        {standing.data?.isCut && (
          <p class="warning">Only the first {amount(String(MAX_PRICES))} prices are shown, by counterparty.</p>
        )}
        <Board standing={standing.data} />
      </Card>
      <UsedUpCard standing={standing} />
      <RefusedCard standing={standing} />
      <LatestTrades />
    </div>
  );
}

/** A mass cancel, since that also stops a tick which is still on its way. */
function PullAllPanel({ name, onClose }: { name: string; onClose(): void }) {
  return (
    <Card title="Pull all" onClose={onClose}>
      <DecisionForm
        draft={useDraft(name, {})}
        action="Cancel every quote"
        danger
        label={() => "Pull all prices, and cancel every other live quote"}
        send={(client, options) => client.cancelQuotes({ all: true }, options)}
        onDone={onClose}
      >
        <p>
          This cancels every live quote of every counterparty, also those that are not on this board. A pricer that is
          running will post again: Halt stops that too.
        </p>
      </DecisionForm>
    </Card>
  );
}
