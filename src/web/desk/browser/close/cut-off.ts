import type { CallOptions, Firmquote } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { useLive } from "../state/live.ts";
import { timeOf } from "../ui/time-field.tsx";

type Read<Data> = (client: Firmquote, cutOff: { to: Date | undefined }, options: CallOptions) => Promise<Data>;

/** What `read` gives for the cut-off that is typed in `before`. While nothing is wanted or can be read, it is `none`. */
export function useAtCutOff<Data>(read: Read<Data>, none: Data, isWanted = true) {
  const draft = useDraft("close", { before: "" }, { kept: true });
  const to = timeOf(draft.values.before);
  // Nothing while the date is not whole: leaving it out would settle later trades.
  const cutOff = to === null || !isWanted ? undefined : { to };
  const live = useLive({
    inputs: cutOff,
    on: ["trade"],
    everyMs: 30_000,
    read: async (client, options) => (cutOff ? read(client, cutOff, options) : none),
  });
  return { before: draft.bind("before"), to, cutOff, live };
}
