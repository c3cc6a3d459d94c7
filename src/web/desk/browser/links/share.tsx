import { Copyable } from "../ui/copyable.tsx";
import { QrCode } from "../ui/qr-code.tsx";

interface Props {
  label: string;
  url: string;
  /** What its holder can do. */
  children: string;
}

export function ShareLink({ label, url, children }: Props) {
  return (
    <div class="link">
      <QrCode label={`The ${label.toLowerCase()} as a QR code`} text={url} />
      <div class="stack">
        <p>Send this link, or let them scan it. {children}</p>
        <Copyable label={label} text={url} />
        <a href={url} target="_blank" rel="noreferrer">
          See what they will see
        </a>
      </div>
    </div>
  );
}
