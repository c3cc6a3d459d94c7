import { useEffect, useState } from "preact/hooks";
import { counted, today } from "../text/format.ts";
import { refusalWords } from "../text/refusals.ts";
import { isRepeat } from "../ui/decision-form.tsx";
import { save } from "../ui/download-button.tsx";
import { Notice } from "../ui/notice.tsx";
import { linksFile } from "./links-file.ts";
import type { Result } from "./run.ts";
import { StepTable } from "./steps.tsx";

/** After this long with no row done, the page says that it does not know. */
const PATIENCE_MS = 2000;

export function Progress({ done, total, onStop }: { done: number; total: number; onStop(): void }) {
  const [stalledAt, setStalledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setStalledAt(done), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [done]);
  return (
    <>
      <div class="buttons">
        <progress aria-label="Rows done" value={done} max={total} />
        <button type="button" class="small" onClick={(event) => isRepeat(event) || onStop()}>
          Stop
        </button>
      </div>
      <p>
        {done} of {counted(total, "row")} done. Leaving this screen stops the import.
      </p>
      {stalledAt === done && (
        <Notice tone="doubtful" title="Not known yet.">
          No answer has come for the next rows. They are being sent again, and cannot happen twice.
        </Notice>
      )}
    </>
  );
}

interface Props {
  results: Result[];
  onSaved(): void;
  onPreview(): void;
}

export function Results({ results, onSaved, onPreview }: Props) {
  const refusals = new Map(results.flatMap(({ step, refusal }) => (refusal ? [[step, refusal] as const] : [])));
  const done = results.filter(({ refusal }) => !refusal);
  const created = done.filter(({ step }) => step.isNew).length;
  const changed = done.filter(({ step }) => step.put).length - created;
  const lines = done.flatMap(({ step, link }) => (link ? { ...step, link: link.url, made: link.createdAt } : []));

  function saveFile() {
    save(new Blob([linksFile(lines)], { type: "text/csv" }), `links-${today()}.csv`);
    onSaved();
  }

  const again = (
    <button type="button" class="small" onClick={(event) => isRepeat(event) || onPreview()}>
      Preview again
    </button>
  );
  return (
    <>
      <Notice
        tone={refusals.size > 0 ? "doubtful" : "good"}
        title={refusals.size > 0 ? "Partly imported." : "Imported."}
        actions={refusals.size > 0 && again}
      >
        {created} created, {changed} changed, {done.length - created - changed} unchanged
        {refusals.size > 0 && `, ${refusals.size} not done`}.
      </Notice>
      {lines.length > 0 && (
        <>
          <p>Send each counterparty its own link, and keep the file private: whoever holds a link can trade.</p>
          <button type="button" class="primary" onClick={(event) => isRepeat(event) || saveFile()}>
            Save the file of {counted(lines.length, "link")}
          </button>
        </>
      )}
      <StepTable
        title="Not done, and not in the file"
        steps={[...refusals.keys()]}
        columns={[{ head: "Why", kind: "name", cell: (step) => refusalWords(refusals.get(step)) }]}
      />
      <StepTable
        title="Have a link already, which is not in the file"
        steps={done.filter(({ hasLink }) => hasLink).map(({ step }) => step)}
      />
    </>
  );
}
