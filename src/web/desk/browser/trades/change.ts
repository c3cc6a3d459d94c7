import { useLayoutEffect, useState } from "preact/hooks";
import { RefusedError, type Trade } from "../../../../client/index.ts";
import { useCell } from "../state/cell.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dealWords } from "../text/deal.ts";
import { sentences } from "../text/format.ts";

/**
 * What the forms of a trade share. Each names the version that it was opened on, although the panel is live: a change
 * that came while somebody was typing must be refused once, so that they see it.
 */
export function useTradeChange<Values extends object>(verb: string, trade: Trade, initial: Values) {
  const name = useDirectory().nameOf(trade.counterpartyId);
  const [openedOn] = useState(trade.version);
  const draft = useDraft(`${verb} ${trade.id}`, { ...initial, version: openedOn });
  const decision = useCell(useSession().decisions.byForm).get(draft.name);

  useLayoutEffect(() => {
    const error = decision?.phase === "refused" && decision.error;
    const present = error instanceof RefusedError && error.code === "version_conflict" && error.problem.trade;
    if (present) draft.rebase({ ...draft.basis, version: present.version });
  }, [decision]);

  const close = () => go("trades", trade.id);
  /** The terms of the change follow those of the trade. */
  const label = (...terms: string[]) => sentences(`${verb} the trade: ${dealWords(trade, name)}`, ...terms);
  return {
    draft,
    name,
    version: draft.basis.version,
    form: { draft, action: `${verb} trade`, focus: true, label, onDone: close, onClose: close },
  };
}
