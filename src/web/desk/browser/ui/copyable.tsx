import { useRef, useState } from "preact/hooks";

export function Copyable({ label, text }: { label: string; text: string }) {
  const input = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState<string>();

  async function copy() {
    input.current?.select();
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      // A page that is served over plain http has no clipboard object.
      if (document.execCommand("copy")) setCopied(text);
    }
  }

  return (
    <div class="copyable">
      <input ref={input} readOnly aria-label={label} value={text} onFocus={() => input.current?.select()} />
      <button type="button" onClick={copy}>
        {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}
