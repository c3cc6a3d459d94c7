import { useEffect, useMemo, useState } from "preact/hooks";
import { useDirectory } from "../state/directory.ts";
import { useSession } from "../state/session.ts";
import { amount, counted } from "../text/format.ts";
import { refusalWords } from "../text/refusals.ts";
import { isRepeat } from "../ui/decision-form.tsx";
import { Checkbox, Choice, Confirmation } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import type { DecimalMark } from "./amounts.ts";
import { type Fault, faultWords } from "./grid.ts";
import { type LinkState, planOf, type Seen, type Step } from "./plan.ts";
import { readBooks } from "./run.ts";
import { readSheet } from "./sheet.ts";
import { StepTables } from "./steps.tsx";

const MAX_FAULTS_SHOWN = 20;

const MARKS = [
  [".", "1,000.50"],
  [",", "1.000,50"],
] as const;

interface Props {
  text: string;
  onImport(steps: Step[], linked: LinkState[]): void;
}

/** It reads the books once. If it followed them, a colleague's change could be overwritten before anyone had seen it. */
export function Preview(props: Props) {
  const session = useSession();
  const [{ seen, error }, setRead] = useState<{ seen?: Seen; error?: unknown }>({});
  useEffect(() => {
    const stop = new AbortController();
    readBooks(session, { signal: stop.signal }).then(
      (seen) => setRead({ seen }),
      (error) => setRead({ error }),
    );
    return () => stop.abort();
  }, [session]);
  if (seen) return <Plan {...props} seen={seen} />;
  return <p class="empty">{error ? refusalWords(error) : "Reading the books…"}</p>;
}

function Plan({ text, seen, onImport }: Props & { seen: Seen }) {
  const session = useSession();
  const { instruments } = useDirectory();
  // An answer about one sheet's numbers says nothing of the next sheet's.
  const [answer, setAnswer] = useState<{ text: string; mark: DecimalMark | "" }>();
  const mark = answer?.text === text ? answer.mark : "";
  const used = [
    ...instruments.map(({ currency }) => currency),
    ...seen.counterparties.flatMap(({ creditLimits }) => Object.keys(creditLimits ?? {})),
  ];
  const currencies = [...new Set(used)].filter((currency) => currency !== null);
  const { sheet, steps, faults } = useMemo(() => {
    const sheet = readSheet(text, { currencies, mark: mark || undefined });
    return { sheet, ...planOf(sheet, seen, session.me.keyId) };
  }, [text, mark, seen, currencies.join()]);

  return (
    <>
      {sheet.needsMark && (
        <div class="field short">
          <p>How does this sheet write its numbers?</p>
          <Choice label="Its numbers" options={MARKS} value={mark} onChange={(mark) => setAnswer({ text, mark })} />
        </div>
      )}
      {faults.length > 0 ? (
        <Faults faults={faults} isAsking={sheet.needsMark && !mark} />
      ) : (
        <ImportForm steps={steps} unread={sheet.headings?.unread ?? []} onImport={onImport} />
      )}
    </>
  );
}

function Faults({ faults, isAsking }: { faults: Fault[]; isAsking: boolean }) {
  const more = faults.length - MAX_FAULTS_SHOWN;
  return (
    <>
      <Notice tone="bad" title={`${counted(faults.length, "thing")} to mend.`}>
        Nothing is imported until then.{isAsking && " An answer above settles every number that has two readings."}
      </Notice>
      <ul class="faults" aria-label="To mend">
        {faults.slice(0, MAX_FAULTS_SHOWN).map((fault, i) => (
          <li key={i}>{faultWords(fault)}</li>
        ))}
        {more > 0 && <li>And {amount(String(more))} more.</li>}
      </ul>
    </>
  );
}

function ImportForm({ steps, unread, onImport }: Pick<Props, "onImport"> & { steps: Step[]; unread: string[] }) {
  const canLink = useSession().can("links");
  const [wanted, setWanted] = useState({ none: true, unopened: true });
  const linked = (["none", "unopened"] as const).filter((state) => canLink && wanted[state]);
  const count = (holds: (step: Step) => unknown) => steps.filter(holds).length;
  const [created, changed] = [count(({ isNew }) => isNew), count(({ isNew, put }) => !isNew && put)];
  const [freed, penniless] = [count(({ freesCredit }) => freesCredit), count(hasNoCredit)];
  const isReady = steps.some(({ put, link }) => put || linked.some((state) => state === link));

  function linkBox(state: keyof typeof wanted, label: (count: number) => string) {
    const links = count(({ link }) => link === state);
    const onChange = (value: boolean) => setWanted({ ...wanted, [state]: value });
    return canLink && links > 0 && <Checkbox label={label(links)} value={wanted[state]} onChange={onChange} />;
  }

  function submit(event: Event) {
    event.preventDefault();
    if (isReady) onImport(steps, linked);
  }

  return (
    <>
      <form aria-label="Import" onSubmit={submit}>
        <div class="preview">
          <strong>
            {counted(steps.length, "row")}: {created} to create, {changed} to change, {steps.length - created - changed}{" "}
            unchanged.
          </strong>
          {penniless > 0 && <p class="warning">{penniless} of the new will have no credit, and cannot trade.</p>}
          {unread.length > 0 && <p class="warning">Columns that are not read: {unread.join(", ")}.</p>}
          {!canLink && <p class="warning">Your key may not make links, so there will be no file of them.</p>}
        </div>
        {linkBox("none", (links) => `Make ${counted(links, "standing link")}, for those that have none`)}
        {linkBox("unopened", (links) => `Put in the file ${counted(links, "unopened link")} from your earlier imports`)}
        {freed > 0 && <Confirmation>{`Give ${freed} of them unlimited credit, in every currency`}</Confirmation>}
        <button
          type="submit"
          class="primary"
          aria-disabled={!isReady}
          onClick={(event) => isRepeat(event) && event.preventDefault()}
        >
          Import
        </button>
      </form>
      <StepTables steps={steps} />
    </>
  );
}

const hasNoCredit = ({ isNew, creditLimits }: Step) =>
  isNew && creditLimits !== null && Object.values(creditLimits).every((limit) => limit === "0");
