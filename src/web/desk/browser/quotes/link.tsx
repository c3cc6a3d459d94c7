import { useEffect, useState } from "preact/hooks";
import { useSession } from "../state/session.ts";
import { refusalWords } from "../text/refusals.ts";
import { Copyable } from "../ui/copyable.tsx";
import { QrCode } from "../ui/qr-code.tsx";

export function AcceptLink({ quoteId }: { quoteId: string }) {
  const { client } = useSession();
  const [{ url, error }, setLink] = useState<{ url?: string; error?: unknown }>({});
  useEffect(() => {
    const stop = new AbortController();
    client.linkQuote(quoteId, { signal: stop.signal }).then(setLink, (error) => setLink({ error }));
    return () => stop.abort();
  }, [client, quoteId]);

  if (!url) return <p class="faint">{error ? refusalWords(error) : "Making its link…"}</p>;
  return (
    <div class="link">
      <QrCode label="The accept link as a QR code" text={url} />
      <div class="stack">
        <p>Send this link, or let them scan it. Whoever holds it can accept.</p>
        <Copyable label="Accept link" text={url} />
        <a href={url} target="_blank" rel="noreferrer">
          See what they will see
        </a>
      </div>
    </div>
  );
}
