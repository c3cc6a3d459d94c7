import { useDraft } from "../state/draft.ts";
import { useLive } from "../state/live.ts";
import { timeOf } from "../ui/time-field.tsx";

/** The balances at the cut-off that is typed in `before`. While they are not wanted there are none. */
export function useBalances(isWanted = true) {
  const draft = useDraft("close", { before: "" }, { kept: true });
  const to = timeOf(draft.values.before);
  // Nothing while the date is not whole: leaving it out would settle later trades.
  const cutOff = to === null || !isWanted ? undefined : { to };
  const balances = useLive({
    inputs: cutOff,
    on: ["trade"],
    everyMs: 30_000,
    read: async (client, options) => (cutOff ? client.listBalances(cutOff, options) : []),
  });
  return { before: draft.bind("before"), to, cutOff, balances };
}
