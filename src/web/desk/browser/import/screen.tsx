import { useEffect, useState } from "preact/hooks";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";
import { Notice } from "../ui/notice.tsx";
import type { LinkState, Step } from "./plan.ts";
import { Preview } from "./preview.tsx";
import { Progress, Results } from "./results.tsx";
import { type Result, runImport } from "./run.ts";
import { SheetField } from "./sheet-field.tsx";
import { IMPORT, type ImportValues } from "./unfinished.tsx";

type Phase =
  | { name: "preview" }
  | { name: "running"; done: number; total: number; stop: AbortController }
  | { name: "ended"; results: Result[] };

/** #counterparties/import. */
export function ImportScreen() {
  const session = useSession();
  const draft = useDraft<ImportValues>(IMPORT, { text: "", isUnfinished: false }, { kept: true });
  const { text, isUnfinished } = draft.values;
  const [phase, setPhase] = useState<Phase>({ name: "preview" });
  const running = phase.name === "running" ? phase.stop : undefined;
  useEffect(() => () => running?.abort(), [running]);
  const preview = () => setPhase({ name: "preview" });

  async function start(steps: Step[], linked: LinkState[]) {
    const stop = new AbortController();
    const { signal } = stop;
    const onProgress = (done: number) =>
      signal.aborted || setPhase({ name: "running", done, total: steps.length, stop });
    draft.set({ isUnfinished: true });
    onProgress(0);
    try {
      const results = await runImport(session, steps, { signal, linked, onProgress });
      if (!results.some(({ link }) => link)) draft.set({ isUnfinished: false });
      setPhase({ name: "ended", results });
    } catch (error) {
      stop.abort();
      session.noteError(error);
      preview();
    }
    // Or prices that are posted next "for all" could leave out the last rows.
    session.feed.changed.set("everything");
  }

  function close() {
    if (!isUnfinished) draft.reset();
    go("counterparties");
  }

  return (
    <Card title="Import counterparties" onClose={close}>
      {phase.name === "preview" && (
        <>
          {isUnfinished && (
            <Notice
              tone="doubtful"
              title="This import is not finished."
              actions={
                <button type="button" class="small" onClick={draft.reset}>
                  Give it up
                </button>
              }
            >
              Some rows may be done. Import it again: nothing happens twice, and the file will have every link.
            </Notice>
          )}
          <SheetField {...draft.bind("text")} />
          {text.trim() && <Preview text={text} onImport={start} />}
        </>
      )}
      {phase.name === "running" && <Progress {...phase} onStop={() => phase.stop.abort()} />}
      {phase.name === "ended" && (
        <Results results={phase.results} onSaved={() => draft.set({ isUnfinished: false })} onPreview={preview} />
      )}
    </Card>
  );
}
