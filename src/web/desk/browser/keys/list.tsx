import { useState } from "preact/hooks";
import type { Key } from "../../../../client/index.ts";
import { MAX_LISTED } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { take, useLive } from "../state/live.ts";
import { useSession } from "../state/session.ts";
import { capitalised, counted, dated, isolated } from "../text/format.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Status, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** All keys, or those of one counterparty. */
export const useKeys = (counterpartyId?: string) =>
  useLive({
    inputs: counterpartyId,
    on: ["key"],
    everyMs: 60_000,
    read: (client, options) =>
      take(MAX_LISTED, client.listKeys({ limit: 1000, ...(counterpartyId && { counterpartyId }) }, options)),
  });

const nameOf = ({ label }: Key) => label ?? "No label";

/** Labels need not be unique, so these go wherever a label does. */
const detailsOf = ({ id, role, scopes, createdAt }: Key) =>
  [
    capitalised(role),
    scopes.length > 0 ? `scopes: ${scopes.join(", ")}` : "no scopes",
    `created ${dated(createdAt)}`,
    `id ending in ${id.slice(-8)}`,
  ].join(" · ");

export function KeyList({ keys, empty }: { keys: Key[] | undefined; empty: string }) {
  const session = useSession();
  const [revoking, setRevoking] = useState<string>();
  const columns: Column<Key>[] = [
    {
      head: "Key",
      kind: "name",
      cell: (key) => (
        <>
          <Text>{nameOf(key)}</Text>
          <div class="faint">{detailsOf(key)}</div>
        </>
      ),
    },
    {
      head: "Status",
      cell: ({ id, revokedAt }) => (
        <Status status={revokedAt ? "revoked" : id === session.me.keyId ? "yours" : "active"} />
      ),
    },
    {
      head: "Actions",
      kind: "actions",
      cell: ({ id, revokedAt }) =>
        session.can("admin") &&
        !revokedAt && (
          <button type="button" class="small" onClick={() => setRevoking(id)}>
            Revoke
          </button>
        ),
    },
  ];
  const form = (key: Key) => <RevokeForm target={key} onClose={() => setRevoking(undefined)} />;
  return (
    <Table
      label="Keys"
      columns={columns}
      rows={keys}
      keyOf={({ id }) => id}
      below={(key) => key.id === revoking && form(key)}
      empty={empty}
    />
  );
}

function RevokeForm({ target, onClose }: { target: Key; onClose(): void }) {
  const isOwn = useSession().me.keyId === target.id;
  const made = useKeys().data?.filter(({ createdBy, revokedAt }) => createdBy === target.id && !revokedAt) ?? [];
  return (
    <DecisionForm
      draft={useDraft(`revoke ${target.id}`, {})}
      action="Revoke key"
      danger
      label={() => `Revoke the key ${isolated(nameOf(target))} (${detailsOf(target)})`}
      send={(client, options) => client.revokeKey(target.id, options)}
      onDone={onClose}
      onClose={onClose}
    >
      <p>It stops working within 5 seconds, for good.{isOwn && " It is your own key, so you will be signed out."}</p>
      {made.length > 0 && <p class="warning">It created {counted(made.length, "key")}, which will go on working.</p>}
    </DecisionForm>
  );
}
