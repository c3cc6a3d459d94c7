import { type Exported, exportSpreadsheet } from "../spreadsheet/export.ts";
import { useSession } from "../state/session.ts";
import { counted, today } from "../text/format.ts";
import { DownloadButton } from "./download-button.tsx";

/** A spreadsheet for people, and CSV for programs and for lists of any length. */
export function ExportButtons(what: Exported) {
  const { client } = useSession();
  const named = (extension: string) => `${what.list}-${today()}.${extension}`;
  return (
    <>
      <DownloadButton
        make={async (options) => {
          const { file, longAmounts } = await exportSpreadsheet(client, what, options);
          return { file, name: named("xlsx"), warning: longAmounts > 0 ? longWords(longAmounts) : undefined };
        }}
      >
        Export spreadsheet
      </DownloadButton>
      <DownloadButton
        make={async ({ signal }) => ({
          file: await blobOf(client.exportCsv(what.list, what.filter, { signal })),
          name: named("csv"),
        })}
      >
        Export CSV
      </DownloadButton>
    </>
  );
}

const longWords = (count: number) =>
  `Saved, with ${counted(count, "amount")} as text in yellow, which a sum leaves out: a spreadsheet's numbers hold only 15 digits.`;

/** The browser keeps a blob outside the page's memory, and on disk if it is large. */
async function blobOf(pieces: AsyncIterable<Uint8Array>): Promise<Blob> {
  const blobs: Blob[] = [];
  for await (const piece of pieces) blobs.push(new Blob([piece as BlobPart]));
  return new Blob(blobs, { type: "text/csv" });
}
