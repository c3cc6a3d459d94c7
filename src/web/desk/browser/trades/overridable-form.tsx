import { useRef, useState } from "preact/hooks";
import { RefusedError, type Trade } from "../../../../client/index.ts";
import { useCell } from "../state/cell.ts";
import type { Decision, Send } from "../state/decisions.ts";
import { useSession } from "../state/session.ts";
import { sentences } from "../text/format.ts";
import { DecisionForm, type DecisionFormProps } from "../ui/decision-form.tsx";
import { Checkbox } from "../ui/fields.tsx";

interface Props extends Omit<DecisionFormProps<Trade>, "send" | "remedy"> {
  /** The deal in words. An override is offered only for the deal that was refused. */
  deal: string;
  send(override: boolean): Send<Trade>;
}

/** A booking or an amendment. It can go past a limit only once that has refused it, and so shown its figures. */
export function OverridableForm({ deal, label, send, ...form }: Props) {
  const session = useSession();
  const decision = useCell(session.decisions.byForm).get(form.draft.name);
  const sentDeal = useRef("");
  const [tickedFor, setTickedFor] = useState<Decision>();
  const isBlocked = decision?.phase === "refused" && isOverridable(decision.error) && sentDeal.current === deal;
  const override = isBlocked && tickedFor === decision;

  const remedy = session.can("admin") ? (
    <Checkbox
      label={`Override every limit, halt and suspension, and record that: ${deal}`}
      value={override}
      onChange={(isTicked) => setTickedFor(isTicked ? decision : undefined)}
    />
  ) : (
    <p class="faint">Only a key that has the scope admin can override this.</p>
  );
  return (
    <DecisionForm
      {...form}
      danger={override}
      label={() => sentences(label(), override && "With an override")}
      send={(client, options) => {
        sentDeal.current = deal;
        return send(override)(client, options);
      }}
      remedy={isBlocked && remedy}
    />
  );
}

function isOverridable(error: unknown): boolean {
  if (!(error instanceof RefusedError)) return false;
  const isSuspended = error.code === "wrong_state" && error.message.endsWith("is suspended.");
  return isSuspended || ["credit_limit", "position_limit", "halted"].includes(error.code);
}
