import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { MAX_ROWS } from "../state/list.ts";
import { take, useLive } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { dealWords } from "../text/deal.ts";
import { counted, moment } from "../text/format.ts";
import { REJECTIONS } from "../text/refusals.ts";
import { Notice } from "../ui/notice.tsx";

/** The desk's own settings stopped these trades. The other reasons are the ordinary life of a price. */
const REASONS = ["fill_limit", "credit_limit", "position_limit", "counterparty_suspended"] as const;
/** How far back from the opening of the page it looks. */
const LOOK_BACK_MS = 15 * 60_000;

/** Tells of accepts that made no trade although the counterparty did nothing wrong, until that is dismissed. */
export function Rejections() {
  const { nameOf } = useDirectory();
  const draft = useDraft("rejections", { dismissedUpTo: 0 }, { kept: true });
  const { dismissedUpTo } = draft.values;
  const { data } = useLive({
    inputs: dismissedUpTo,
    on: ["accept"],
    everyMs: 60_000,
    async read(client, options) {
      const from = new Date(dismissedUpTo ? dismissedUpTo + 1 : client.serverTime() - performance.now() - LOOK_BACK_MS);
      const filter = { from, order: "desc", limit: MAX_ROWS } as const;
      const lists = await Promise.all(
        REASONS.map((reason) => take(MAX_ROWS, client.listAccepts({ ...filter, reason }, options))),
      );
      const [latest, ...earlier] = lists.flat().sort((a, b) => b.decidedAt.localeCompare(a.decidedAt));
      if (latest?.status !== "rejected") return undefined;
      return { latest, earlier: earlier.length, quote: await client.getQuote(latest.quoteId, options) };
    },
  });
  if (!data) return null;

  const { latest, earlier, quote } = data;
  const actions = (
    <>
      <a href={hrefOf("quotes", quote.id)}>See the quote</a>
      <button type="button" class="small" onClick={() => draft.set({ dismissedUpTo: Date.parse(latest.decidedAt) })}>
        Dismiss
      </button>
    </>
  );
  return (
    <Notice tone="doubtful" title={`An accept was rejected at ${moment(latest.decidedAt)}.`} actions={actions}>
      {dealWords(quote, nameOf(quote.counterpartyId))}: no trade, because {REJECTIONS[latest.reason]}.
      {earlier > 0 &&
        ` Limits or suspensions also stopped ${earlier + 1 >= MAX_ROWS ? "at least " : ""}${counted(earlier, "earlier accept")}.`}
    </Notice>
  );
}
