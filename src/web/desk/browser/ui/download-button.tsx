import { useEffect, useState } from "preact/hooks";
import { refusalWords } from "../text/refusals.ts";
import { isRepeat } from "./decision-form.tsx";

export interface Download {
  file: Blob;
  name: string;
  /** What the person must know of the file. */
  warning?: string | undefined;
}

interface Props {
  make(options: { signal: AbortSignal; onProgress(words: string): void }): Promise<Download>;
  children: string;
}

/** The file is saved only once all of it has come, so a broken one never passes for a whole one. */
export function DownloadButton({ make, children }: Props) {
  const [running, setRunning] = useState<AbortController>();
  const [progress, setProgress] = useState("");
  const [warning, setWarning] = useState<string>();
  useEffect(() => () => running?.abort(), [running]);

  async function start() {
    const run = new AbortController();
    setRunning(run);
    setProgress("");
    setWarning(undefined);
    try {
      const { file, name, warning } = await make({ signal: run.signal, onProgress: setProgress });
      save(file, name);
      setWarning(warning);
    } catch (error) {
      if (!run.signal.aborted) setWarning(`Nothing was saved. ${refusalWords(error)}`);
    }
    setRunning(undefined);
  }

  return (
    <>
      {warning && (
        <span class="warning" role="alert">
          {warning}
        </span>
      )}
      {running && progress && (
        <span class="faint" role="status">
          {progress}
        </span>
      )}
      <button type="button" class="small" onClick={(event) => isRepeat(event) || (running ? running.abort() : start())}>
        {running ? "Stop" : children}
      </button>
    </>
  );
}

export function save(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
