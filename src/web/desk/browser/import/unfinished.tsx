import { hrefOf, useRoute } from "../state/route.ts";
import { drafts, type SavedDraft } from "../state/storage.ts";
import { Notice } from "../ui/notice.tsx";

export const IMPORT = "import";

export interface ImportValues {
  text: string;
  /** From the press of Import until every row is through and the file of links is saved. */
  isUnfinished: boolean;
}

/** On every other screen, since leaving an import's screen stops it. */
export function UnfinishedImport() {
  const [screen, action] = useRoute();
  const { edits } = (drafts.get(IMPORT) ?? {}) as Partial<SavedDraft<ImportValues>>;
  if (!edits?.isUnfinished || (screen === "counterparties" && action === IMPORT)) return null;
  const back = <a href={hrefOf("counterparties", IMPORT)}>Finish the import</a>;
  return (
    <Notice tone="doubtful" title="An import is not finished." actions={back}>
      It was cut short, or its file of links was not saved.
    </Notice>
  );
}
