import { useState } from "preact/hooks";
import { useCell } from "../state/cell.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { clearRun, keyOf, lastRun, type Planned, type Result, type Run } from "../state/settlement-run.ts";
import { MAX_SETTLED } from "../state/unsettled.ts";
import { amount, boundary, counted, isolated, money, sentences } from "../text/format.ts";
import { size, sum } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm, isRepeat } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { TimeField } from "../ui/time-field.tsx";
import { useAtCutOff } from "./cut-off.ts";
import { type Preview, readPreview } from "./preview.ts";
import { RunBalances, SkippedTrades } from "./run-tables.tsx";

const FORM = "settle all";

/** Previews a run that settles every balance, and then shows how far it got, until that is put away. */
export function SettleAll() {
  const { decisions } = useSession();
  useCell(decisions.byForm);
  const { run, results } = useCell(lastRun);
  const draft = useDraft(FORM, { reference: "" });
  const { before, to, live } = useAtCutOff(readPreview, { balances: [] }, !run);
  const { seen, hasMoved, takeNew } = useSeenPreview(live.data);
  const plan: Run = {
    balances: seen?.balances.filter(({ trades }) => trades > 0 && trades <= MAX_SETTLED) ?? [],
    tooLarge: seen?.balances.filter(({ trades }) => trades > MAX_SETTLED) ?? [],
    to: to?.toISOString(),
    until: seen?.until,
    reference: draft.values.reference.trim() || null,
  };
  const { tooLarge } = run ?? plan;
  const isUnderWay = decisions.isUnderWay(FORM);

  function putAway() {
    if (isUnderWay) return;
    decisions.forget(FORM);
    clearRun();
  }

  function close() {
    putAway();
    go("close");
  }

  const button = (text: string, act: () => void) => (
    <button type="button" class="small" onClick={(event) => isRepeat(event) || act()}>
      {text}
    </button>
  );
  const isSending = decisions.byForm.value.get(FORM)?.phase === "sending";
  const tools = isUnderWay
    ? isSending && button("Stop", () => decisions.stop(FORM))
    : run && button("Preview again", putAway);

  return (
    <div class="columns">
      <div class="stack">
        {(run || to !== null) && <SkippedTrades to={(run ?? plan).to} />}
        {tooLarge.length > 0 && (
          <RunBalances
            title={`Over ${amount(String(MAX_SETTLED))} trades: settle these one by one`}
            live={{ data: tooLarge }}
          />
        )}
        {run ? (
          <RunBalances title="This run" live={{ data: leftFirst(run, results, isUnderWay) }} results={results} />
        ) : (
          <RunBalances title="Balances to settle" live={{ ...live, data: seen && plan.balances }} />
        )}
      </div>
      <Card title="Settle all balances" tools={tools} onClose={close}>
        <DecisionForm
          draft={draft}
          action="Settle all"
          ready={!run && plan.balances.length > 0}
          label={() =>
            sentences(
              `Settle ${scopeWords(plan)}`,
              ...totalsWords(plan.balances),
              plan.reference && `Reference ${isolated(plan.reference)}`,
            )
          }
          send={(client, options) => client.settleAll(plan, options)}
        >
          {run ? (
            <Progress run={run} results={results} />
          ) : (
            <>
              <TimeField label="Booked before" {...before} />
              {to === null && <p class="warning">Finish the date, or clear it.</p>}
              {plan.balances.length > 0 && <Totals title={scopeWords(plan)} balances={plan.balances} />}
              <TextField label="Payment reference" shared {...draft.bind("reference")} />
              <p class="faint">Settling records that each was paid, and frees its credit. It cannot be undone.</p>
            </>
          )}
        </DecisionForm>
        {!run && hasMoved && (
          <Notice tone="doubtful" title="Balances have moved." actions={button("Take the new balances", takeNew)}>
            This run would leave newer trades, and any balance whose own trades have changed.
          </Notice>
        )}
      </Card>
    </div>
  );
}

/** The person may already have paid the sums that they saw, so those stay until new ones are asked for. */
function useSeenPreview(present: Preview | undefined) {
  const [seen, setSeen] = useState(present);
  // The list is absent while a new cut-off is being read.
  const shown = present && seen?.balances.length ? seen : present;
  if (shown !== seen) setSeen(shown);
  const hasMoved = JSON.stringify(shown?.balances) !== JSON.stringify(present?.balances);
  return { seen: shown, hasMoved, takeNew: () => setSeen(present) };
}

const isSettled = (balance: Planned, results: Map<string, Result>) => results.get(keyOf(balance))?.status === "settled";

/** Once the rows have stopped changing, those that need a look come first. */
function leftFirst({ balances }: Run, results: Map<string, Result>, isUnderWay: boolean): Planned[] {
  if (isUnderWay) return balances;
  return [...balances].sort((a, b) => Number(isSettled(a, results)) - Number(isSettled(b, results)));
}

function Progress({ run, results }: { run: Run; results: Map<string, Result> }) {
  const settled = run.balances.filter((balance) => isSettled(balance, results));
  return (
    <>
      <progress aria-label="Balances done" value={results.size} max={run.balances.length} />
      <Totals
        title={`This run has settled ${amount(String(settled.length))} of ${scopeWords(run)}`}
        balances={settled}
      />
    </>
  );
}

const Totals = ({ title, balances }: { title: string; balances: Planned[] }) => (
  <div class="preview">
    <strong>{title}</strong>
    {totalsWords(balances).map((words) => (
      <p key={words}>{words}</p>
    ))}
  </div>
);

const scopeWords = ({ balances, to }: Run) =>
  `${counted(balances.length, "balance")}, ${to ? `booked before ${boundary(new Date(to))}` : "with no cut-off"}`;

/** For each currency, the sums of the rounded amounts, which are what is paid. */
function totalsWords(balances: Planned[]): string[] {
  return [...new Set(balances.map(({ currency }) => currency))].sort().map((currency) => {
    const amounts = balances.filter((balance) => balance.currency === currency).map(({ amount }) => amount);
    const total = (isPaid: boolean) =>
      money(size(sum(amounts.filter((each) => each.startsWith("-") === isPaid))), currency);
    return `Desk receives ${total(false)}, and pays ${total(true)}`;
  });
}
