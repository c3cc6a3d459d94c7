import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";
import { KeyForm } from "./form.tsx";
import { KeyList, useKeys } from "./list.tsx";

/** The desk's own keys. A counterparty's are with that counterparty. */
export function KeysScreen() {
  const keys = useKeys();
  return (
    <div class="columns">
      <Card title="Desk and ops keys" live={keys}>
        <KeyList keys={keys.data?.filter(({ role }) => role !== "counterparty")} empty="There is none." />
      </Card>
      {useSession().can("admin") && (
        <Card title="New key">
          <p class="faint">Give each person a key of their own, so that the books say who did what.</p>
          <KeyForm />
        </Card>
      )}
    </div>
  );
}
