import { useCell } from "../state/cell.ts";
import type { Send } from "../state/decisions.ts";
import { useSession } from "../state/session.ts";
import { isRepeat } from "./decision-form.tsx";

interface Props {
  /** The name of its decision. */
  form: string;
  label: string;
  send: Send<unknown>;
  children: string;
}

/** A decision that needs no fields. Its outcome shows at the top of the page, since its row may be gone by then. */
export function ActionButton({ form, label, send, children }: Props) {
  const { decisions } = useSession();
  useCell(decisions.byForm);
  return (
    <button
      type="button"
      class="small"
      data-target={`${form} ${children}`}
      aria-disabled={decisions.isUnderWay(form)}
      onClick={(event) => isRepeat(event) || decisions.decide(form, label, send)}
    >
      {children}
    </button>
  );
}
