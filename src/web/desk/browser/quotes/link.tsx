import { useEffect, useState } from "preact/hooks";
import type { Quote } from "../../../../client/index.ts";
import { ShareLink } from "../links/share.tsx";
import { useIsRevoked } from "../links/standing.tsx";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { useSession } from "../state/session.ts";
import { dealWords } from "../text/deal.ts";
import { refusalWords } from "../text/refusals.ts";
import { DecisionForm } from "../ui/decision-form.tsx";

export function AcceptLink({ quoteId }: { quoteId: string }) {
  const { client } = useSession();
  const [{ id, url, error }, setLink] = useState<{ id?: string; url?: string; error?: unknown }>({});
  const [renewals, setRenewals] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    client.linkQuote(quoteId, { signal: stop.signal }).then(setLink, (error) => setLink({ error }));
    return () => stop.abort();
  }, [client, quoteId, renewals]);

  function renew() {
    setLink({});
    setRenewals(renewals + 1);
  }

  if (useIsRevoked(id)) {
    return (
      <div class="buttons">
        <p>Its link is revoked.</p>
        <button type="button" class="small" onClick={renew}>
          Make a new link
        </button>
      </div>
    );
  }
  if (!url) return <p class="faint">{error ? refusalWords(error) : "Making its link…"}</p>;
  return (
    <ShareLink label="Accept link" url={url}>
      Whoever holds it can accept this quote and any that replaces it, until the link is revoked.
    </ShareLink>
  );
}

/** Also for a quote that has ended, whose links still reach its successors and the others of its group. */
export function RevokeQuoteLinks({ quote }: { quote: Quote }) {
  const name = useDirectory().nameOf(quote.counterpartyId);
  return (
    <details>
      <summary>If a link has leaked</summary>
      <div>
        <DecisionForm
          draft={useDraft(`unlink ${quote.id}`, {})}
          action="Revoke its links"
          danger
          label={() => `Revoke every link to the quote and its group: ${dealWords(quote, name)}`}
          send={(client, options) => client.unlinkQuote(quote.id, options)}
        >
          <p>
            Every link to this quote or its group stops within 5 seconds, for good, whoever made it or holds it. The
            quote stays as it is, and a standing link still reaches it.
          </p>
        </DecisionForm>
      </div>
    </details>
  );
}
