import { useEffect } from "preact/hooks";
import { useCell } from "../state/cell.ts";
import { useSession } from "../state/session.ts";

const SHOWN_MS = 5000;

/** Confirms the last decision that was carried out. */
export function Toast() {
  const { decisions } = useSession();
  const done = useCell(decisions.done);
  useEffect(() => {
    const timer = done && setTimeout(() => decisions.done.set(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [decisions, done]);
  return (
    <div class="toast" role="status">
      {done && (
        <p>
          <strong>Done.</strong> {done.label}.
        </p>
      )}
    </div>
  );
}
