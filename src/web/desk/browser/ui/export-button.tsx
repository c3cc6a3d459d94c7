import { useEffect, useState } from "preact/hooks";
import type { ExportFilters } from "../../../../client/index.ts";
import { useSession } from "../state/session.ts";
import { today } from "../text/format.ts";
import { refusalWords } from "../text/refusals.ts";
import { isRepeat } from "./decision-form.tsx";

interface Props<List extends keyof ExportFilters> {
  list: List;
  filter: ExportFilters[List];
}

/** The file is saved only once all of it has come, so a broken export never passes for a whole one. */
export function ExportButton<List extends keyof ExportFilters>({ list, filter }: Props<List>) {
  const { client } = useSession();
  const [running, setRunning] = useState<AbortController>();
  const [error, setError] = useState<unknown>();
  useEffect(() => () => running?.abort(), [running]);

  async function start() {
    const run = new AbortController();
    setRunning(run);
    setError(undefined);
    try {
      const csv = await blobOf(client.exportCsv(list, filter, { signal: run.signal }));
      save(csv, `${list}-${today()}.csv`);
    } catch (error) {
      if (!run.signal.aborted) setError(error);
    }
    setRunning(undefined);
  }

  return (
    <>
      {error !== undefined && (
        <span class="warning" role="alert">
          Nothing was saved. {refusalWords(error)}
        </span>
      )}
      <button type="button" class="small" onClick={(event) => isRepeat(event) || (running ? running.abort() : start())}>
        {running ? "Stop exporting" : "Export CSV"}
      </button>
    </>
  );
}

/** The browser keeps a blob outside the page's memory, and on disk if it is large. */
async function blobOf(pieces: AsyncIterable<Uint8Array>): Promise<Blob> {
  const blobs: Blob[] = [];
  for await (const piece of pieces) blobs.push(new Blob([piece as BlobPart]));
  return new Blob(blobs, { type: "text/csv" });
}

export function save(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
