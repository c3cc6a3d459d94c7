import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useSession } from "../state/session.ts";
import { ignoredClicks } from "../ui/click-guard.ts";

const SHOWN_MS = 5000;

const IGNORED = { tone: "doubtful", title: "Nothing was done.", text: "The page moved just as you clicked" };

/** Confirms the last decision that was carried out, or says that a click was ignored. */
export function Toast() {
  const { decisions } = useSession();
  const [toast, setToast] = useState<typeof IGNORED>();
  useLayoutEffect(
    () =>
      decisions.done.listen((done) =>
        setToast(done && !done.isPartial ? { tone: "good", title: "Done.", text: done.label } : undefined),
      ),
    [decisions],
  );
  useLayoutEffect(() => ignoredClicks.listen(() => setToast({ ...IGNORED })), []);
  useEffect(() => {
    const timer = toast && setTimeout(() => setToast(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div class="toast" role="status">
      {toast && (
        <p class={toast.tone}>
          <strong>{toast.title}</strong> {toast.text}.
        </p>
      )}
    </div>
  );
}
