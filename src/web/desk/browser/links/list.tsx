import { useState } from "preact/hooks";
import type { Link } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { first, useList } from "../state/list.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dated, isolated, moment } from "../text/format.ts";
import { refusalWords } from "../text/refusals.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Status, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

/** Of a link or a key. */
export const isLive = ({ revokedAt, expiresAt }: Pick<Link, "revokedAt" | "expiresAt">, now: number) =>
  !revokedAt && (!expiresAt || Date.parse(expiresAt) > now);

const nameOf = ({ label, quoteId }: Link) => label ?? (quoteId ? "To a quote" : "No label");

/** Labels need not be unique, so these go wherever a label does. */
const detailsOf = ({ id, createdAt, expiresAt }: Link) =>
  [`made ${dated(createdAt)}`, expiresAt && `ends ${dated(expiresAt)}`, `id ending in ${id.slice(-8)}`]
    .filter(Boolean)
    .join(" · ");

/** A counterparty's standing links, or its links to quotes. The newest come first. */
export function LinkList({ counterpartyId, standing }: { counterpartyId: string; standing: boolean }) {
  const session = useSession();
  const [revoking, setRevoking] = useState<string>();
  const links = useList({
    inputs: [counterpartyId, standing],
    on: ["link"],
    read: (client, options, count) =>
      first(count, (limit) => client.listLinks({ counterpartyId, standing, order: "desc", limit }, options)),
  });
  const works = (link: Link) => isLive(link, session.client.serverTime());
  const columns: Column<Link>[] = [
    {
      head: "Link",
      kind: "name",
      cell: (link) => (
        <>
          {link.quoteId ? <a href={hrefOf("quotes", link.quoteId)}>{nameOf(link)}</a> : <Text>{nameOf(link)}</Text>}
          <div>{link.lastUsedAt ? `Last used ${moment(link.lastUsedAt)}` : "Not used yet"}</div>
          <div class="faint">{detailsOf(link)}</div>
        </>
      ),
    },
    {
      head: "Status",
      cell: (link) => <Status status={works(link) ? "active" : link.revokedAt ? "revoked" : "expired"} />,
    },
    {
      head: "Actions",
      kind: "actions",
      cell: (link) =>
        (session.can("links") || session.can("admin")) &&
        works(link) && (
          <button type="button" class="small" onClick={() => setRevoking(link.id)}>
            Revoke
          </button>
        ),
    },
  ];
  if (!links.data) return <p class="empty">{links.error ? refusalWords(links.error) : "Reading…"}</p>;
  return (
    <Table
      label={standing ? "Standing links" : "Links to quotes"}
      columns={columns}
      rows={links.data}
      more={links.more}
      keyOf={({ id }) => id}
      below={(link) => link.id === revoking && <RevokeForm link={link} onClose={() => setRevoking(undefined)} />}
      empty="It has none."
    />
  );
}

function RevokeForm({ link, onClose }: { link: Link; onClose(): void }) {
  const owner = useDirectory().nameOf(link.counterpartyId);
  return (
    <DecisionForm
      draft={useDraft(`revoke link ${link.id}`, {})}
      action="Revoke link"
      danger
      label={() => `Revoke a link of ${isolated(owner)}: ${isolated(nameOf(link))} (${detailsOf(link)})`}
      send={(client, options) => client.revokeLink(link.id, options)}
      onDone={onClose}
      onClose={onClose}
    >
      <p>It stops working within 5 seconds, for good. An accept that it sent before then still counts.</p>
    </DecisionForm>
  );
}
