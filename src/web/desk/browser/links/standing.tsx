import { useLayoutEffect, useState } from "preact/hooks";
import type { Counterparty, StandingLink } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { useLive } from "../state/live.ts";
import { useSession } from "../state/session.ts";
import { isolated } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { DecisionForm } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { ShareLink } from "./share.tsx";

/** What the name of a form that makes a standing link starts with. */
const NEW_LINK = "new link";

export function StandingLinkForm({ counterparty: { id, name } }: { counterparty: Counterparty }) {
  const draft = useDraft(`${NEW_LINK} ${id}`, { label: "" });
  const label = draft.values.label.trim();
  return (
    <DecisionForm
      draft={draft}
      action="Make standing link"
      label={() => `Make a standing link for ${isolated(name)}${label && `: ${isolated(label)}`}`}
      send={(client, options) => client.createLink({ counterpartyId: id, ...(label && { label }) }, options)}
    >
      <TextField label="Label of a new link" placeholder="Whose phone it is for" {...draft.bind("label")} />
    </DecisionForm>
  );
}

/** Shows a new standing link, on whichever screen its answer finds the desk. Its URL is never stored. */
export function NewLinks() {
  const { decisions } = useSession();
  const [links, setLinks] = useState<StandingLink[]>([]);
  useLayoutEffect(
    () =>
      decisions.done.listen((done) => {
        if (done?.form.startsWith(NEW_LINK)) setLinks((links) => [done.answer as StandingLink, ...links]);
      }),
    [decisions],
  );
  return (
    <>
      {links.map((link) => (
        <NewLink key={link.id} link={link} onClose={() => setLinks(links.filter((other) => other !== link))} />
      ))}
    </>
  );
}

function NewLink({ link: { id, counterpartyId, url }, onClose }: { link: StandingLink; onClose(): void }) {
  const name = useDirectory().nameOf(counterpartyId);
  const isRevoked = useIsRevoked(id);
  return (
    <Card title={`New link for ${name}`} onClose={onClose}>
      {url && !isRevoked ? (
        <ShareLink label="Standing link" url={url}>
          {`Whoever holds it can trade as ${isolated(name)}, and read its trades and balance, until it is revoked. It is shown only this once.`}
        </ShareLink>
      ) : (
        <p>It has been revoked.</p>
      )}
    </Card>
  );
}

/** So that nobody sends out a link that a colleague has just revoked. */
export function useIsRevoked(id: string | undefined): boolean {
  const { data } = useLive({
    inputs: id,
    on: ["link"],
    paused: !id,
    read: (client, options) => client.getLink(id ?? "", options),
  });
  return Boolean(data?.revokedAt);
}
