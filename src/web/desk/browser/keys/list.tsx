import { useState } from "preact/hooks";
import type { Key, RevokedKey, Scope } from "../../../../client/index.ts";
import { isLive } from "../links/list.tsx";
import { MAX_LISTED } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { take, useLive } from "../state/live.ts";
import { useSession } from "../state/session.ts";
import { capitalised, counted, dated, isolated, moment } from "../text/format.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox, Confirmation } from "../ui/fields.tsx";
import { Status, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** All keys, or those of one counterparty. */
export const useKeys = (counterpartyId?: string) =>
  useLive({
    inputs: counterpartyId,
    on: ["key"],
    everyMs: counterpartyId ? 15_000 : 60_000,
    read: (client, options) =>
      take(MAX_LISTED, client.listKeys({ limit: 1000, ...(counterpartyId && { counterpartyId }) }, options)),
  });

const nameOf = ({ label }: Key) => label ?? "No label";

/** Labels need not be unique, so these go wherever a label does. */
const detailsOf = ({ id, role, scopes, createdAt, expiresAt }: Key) =>
  [
    capitalised(role),
    scopes.length > 0 ? `scopes: ${scopes.join(", ")}` : "no scopes",
    `created ${dated(createdAt)}`,
    ...(expiresAt ? [`ends ${dated(expiresAt)}`] : []),
    `id ending in ${id.slice(-8)}`,
  ].join(" · ");

/** Whether a key can make keys, links or webhooks. */
const canMake = (scopes: Scope[]) => scopes.some((scope) => ["admin", "links", "manage"].includes(scope));

export function KeyList({ keys, empty }: { keys: Key[] | undefined; empty: string }) {
  const session = useSession();
  const [revoking, setRevoking] = useState<string>();
  function statusOf(key: Key) {
    if (!isLive(key, session.client.serverTime())) return key.revokedAt ? "revoked" : "expired";
    return key.id === session.me.keyId ? "yours" : "active";
  }
  const columns: Column<Key>[] = [
    {
      head: "Key",
      kind: "name",
      cell: (key) => (
        <>
          <Text>{nameOf(key)}</Text>
          <div>{key.lastUsedAt ? `Last used ${moment(key.lastUsedAt)}` : "No use recorded"}</div>
          <div class="faint">{detailsOf(key)}</div>
        </>
      ),
    },
    {
      head: "Status",
      cell: (key) => <Status status={statusOf(key)} />,
    },
    {
      head: "Actions",
      kind: "actions",
      cell: ({ id, scopes, revokedAt }) =>
        session.can("admin") &&
        (!revokedAt || canMake(scopes)) && (
          <button type="button" class="small" onClick={() => setRevoking(id)}>
            {revokedAt ? "Revoke what it made" : "Revoke"}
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

/** Only the answer to a revocation says what the key made. If any of that still works, the form stays to offer its end. */
function RevokeForm({ target, onClose }: { target: Key; onClose(): void }) {
  const isOwn = useSession().me.keyId === target.id;
  const draft = useDraft(`revoke ${target.id}`, { cascade: false });
  const [left, setLeft] = useState<string>();
  // Not kept current: a colleague's revocation must not turn this form's button into a cascade.
  const [wasRevoked] = useState(target.revokedAt !== null);
  const isRevoked = wasRevoked || left !== undefined;
  const cascade = isRevoked || draft.values.cascade;
  const key = `the key ${isolated(nameOf(target))} (${detailsOf(target)})`;

  function offerTheRest({ created }: RevokedKey) {
    const counts = { key: created.keys.length, link: created.links.length, webhook: created.webhooks.length };
    const made = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []));
    if (cascade || made.length === 0) onClose();
    else setLeft(made.join(", "));
  }

  return (
    <DecisionForm
      draft={draft}
      action={isRevoked ? "Revoke all that it made" : "Revoke key"}
      danger
      label={() =>
        isRevoked ? `Revoke all that was made by ${key}` : `Revoke ${key}${cascade ? ", and all that it made" : ""}`
      }
      send={(client, options) => client.revokeKey(target.id, { ...options, ...(cascade && { cascade }) })}
      onDone={offerTheRest}
      onClose={onClose}
    >
      {left && <p class="warning">The key is revoked. What it made goes on working: {left}.</p>}
      {!isRevoked && (
        <p>It stops working within 5 seconds, for good.{isOwn && " It is your own key, so you will be signed out."}</p>
      )}
      {!isRevoked && canMake(target.scopes) && (
        <Checkbox label="Also revoke all that it made" {...draft.bind("cascade")} />
      )}
      {cascade && (
        <p>
          This ends, for good, every key, link and webhook that it made, also through other keys. A counterparty whose
          standing link it made will need a new one.
        </p>
      )}
      {/* Or one press too many of the same button would end it all. */}
      {left && <Confirmation>{`Revoke ${left}`}</Confirmation>}
    </DecisionForm>
  );
}
