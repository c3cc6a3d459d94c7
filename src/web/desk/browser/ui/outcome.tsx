import type { Decision } from "../state/decisions.ts";
import { useSession } from "../state/session.ts";
import { refusalTitle, refusalWords } from "../text/refusals.ts";
import { Notice } from "./notice.tsx";

interface Props {
  form: string;
  decision: Decision;
  /** Away from its form, a refusal says which decision it was. */
  standalone?: boolean;
}

/** "Not done" is said only of a refusal. Anything else without an answer is "not known". */
export function Outcome({ form, decision, standalone }: Props) {
  const { decisions } = useSession();
  // A form shows what is stored, or nothing after a sign-out, so only the label is sure to have the terms that were sent.
  const subject = `${decision.label}. `;
  const button = (text: string, act: (form: string) => void) => (
    <button type="button" class="small" onClick={() => act.call(decisions, form)}>
      {text}
    </button>
  );

  switch (decision.phase) {
    case "sending":
      return null;
    case "unknown":
      return (
        <Notice tone="doubtful" title="Not known yet." actions={button("Stop trying", decisions.stop)}>
          {subject}No answer has come, so it may have been done. It is being sent again, and cannot happen twice.
        </Notice>
      );
    case "stopped":
      return (
        <Notice
          tone="doubtful"
          title="Not known."
          actions={[button("Send it again", decisions.resume), button("Forget it", decisions.forget)]}
        >
          {subject}It may have been done. Sending it again finds out, and does it if it was not. If you forget it, check
          the books before you make it anew.
        </Notice>
      );
    case "refused":
      return (
        <Notice
          tone="bad"
          title={refusalTitle(decision.error)}
          actions={standalone && button("Dismiss", decisions.forget)}
        >
          {standalone && subject}
          {refusalWords(decision.error)}
        </Notice>
      );
  }
}
