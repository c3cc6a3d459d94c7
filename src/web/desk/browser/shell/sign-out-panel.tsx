import { useCell } from "../state/cell.ts";
import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";

/** Asks before leaving decisions whose outcome is not known. */
export function SignOutPanel({ onSignOut, onClose }: { onSignOut(): void; onClose(): void }) {
  const { decisions } = useSession();
  useCell(decisions.byForm);
  const { waiting } = decisions;
  return (
    <Card title="Sign out?" onClose={onClose}>
      {waiting.length === 0 && <p>Everything has now been answered.</p>}
      {waiting.length > 0 && (
        <>
          <p class="warning">No answer has come for what follows, so it may have been done.</p>
          {waiting.map((label, i) => (
            <p key={i} class="preview">
              {label}.
            </p>
          ))}
          <p class="faint">Signing out stops the retries. Whoever signs in next on this tab can send it again.</p>
        </>
      )}
      <button type="button" onClick={onSignOut}>
        Sign out anyway
      </button>
    </Card>
  );
}
