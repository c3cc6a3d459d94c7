import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { MAX_ROWS } from "../state/list.ts";
import { take, useLive } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { dealWords } from "../text/deal.ts";
import { counted } from "../text/format.ts";
import { Notice } from "../ui/notice.tsx";

/** Tells of disputed trades until they are resolved, or that is dismissed. A later dispute brings it back. */
export function Disputes() {
  const { nameOf } = useDirectory();
  const draft = useDraft("disputes", { dismissedUpTo: 0 }, { kept: true });
  const { dismissedUpTo } = draft.values;
  const { data = [] } = useLive({
    inputs: dismissedUpTo,
    on: ["trade"],
    everyMs: 60_000,
    read(client, options) {
      const since = dismissedUpTo > 0 && { updatedFrom: new Date(dismissedUpTo + 1) };
      return take(
        MAX_ROWS,
        client.listTrades({ ...since, agreement: "disputed", order: "desc", limit: MAX_ROWS }, options),
      );
    },
  });
  const [latest] = [...data].sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  if (!latest) return null;

  const actions = (
    <>
      <a href={hrefOf("trades", latest.id)}>See the trade</a>
      <button type="button" class="small" onClick={() => draft.set({ dismissedUpTo: Date.parse(latest.updatedAt) })}>
        Dismiss
      </button>
    </>
  );
  const title = `${data.length === MAX_ROWS ? "At least " : ""}${counted(data.length, "disputed trade")}.`;
  return (
    <Notice tone="doubtful" title={title} actions={actions}>
      {data.length > 1 && "Trades can be filtered by agreement. The latest: "}
      {dealWords(latest, nameOf(latest.counterpartyId))}.
    </Notice>
  );
}
