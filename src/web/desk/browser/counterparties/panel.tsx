import { useState } from "preact/hooks";
import type { Counterparty } from "../../../../client/index.ts";
import { KeyForm } from "../keys/form.tsx";
import { KeyList, useKeys } from "../keys/list.tsx";
import { LinkList } from "../links/list.tsx";
import { StandingLinkForm } from "../links/standing.tsx";
import { go } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { isolated } from "../text/format.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card } from "../ui/card.tsx";
import { Facts, Status, Text } from "../ui/parts.tsx";
import { activityFacts, Refusals, useActivity } from "./activity.tsx";
import { fillLimitAsTyped, fillLimitWords } from "./fill-limit.tsx";
import { CounterpartyForm } from "./form.tsx";

export function CounterpartyPanel({ counterparty }: { counterparty: Counterparty }) {
  const { id, version, name, suspended } = counterparty;
  const session = useSession();
  const canEdit = session.can("admin");
  const [showsQuoteLinks, setShowsQuoteLinks] = useState(false);
  const keys = useKeys(id);
  const activity = useActivity(id);
  const verb = suspended ? "Reinstate" : "Suspend";
  const suspension = canEdit && (
    <ActionButton
      form={`suspend ${id}`}
      label={`${verb} ${isolated(name)}`}
      send={(client, options) => client.putCounterparty(id, { version, suspended: !suspended }, options)}
    >
      {verb}
    </ActionButton>
  );

  return (
    <Card title={name} live={keys} tools={suspension} onClose={() => go("counterparties")}>
      <Facts
        facts={{
          Id: <code>{id}</code>,
          Status: <Status status={suspended ? "suspended" : "active"} />,
          Contact: !canEdit && counterparty.contact && <Text>{counterparty.contact}</Text>,
          "Fill limit": fillLimitWords(fillLimitAsTyped(counterparty.fillLimit)),
          ...activityFacts(activity),
        }}
      />
      {canEdit && <CounterpartyForm counterparty={counterparty} />}
      <h3>Standing links</h3>
      <LinkList counterpartyId={id} standing />
      {session.can("links") && <StandingLinkForm counterparty={counterparty} />}
      <details onToggle={({ currentTarget }) => setShowsQuoteLinks(currentTarget.open)}>
        <summary>Links to single quotes</summary>
        {showsQuoteLinks && <LinkList counterpartyId={id} standing={false} />}
      </details>
      <h3>Keys</h3>
      <KeyList keys={keys.data} empty="It has no key. It needs one only to use the API: a link needs none." />
      {canEdit && <KeyForm counterparty={counterparty} />}
      {/* Last, since it grows by itself, and would move the buttons below it. */}
      <h3>Refusals</h3>
      <Refusals activity={activity} />
    </Card>
  );
}
