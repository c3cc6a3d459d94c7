import { useEffect, useState } from "preact/hooks";
import { Field } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";

interface Props {
  busy: boolean;
  problem: string | undefined;
  onKey(key: string): void;
}

export function SignIn({ busy, problem, onKey }: Props) {
  const [key, setKey] = useState("");
  useEffect(() => {
    document.title = "Sign in · firmquote";
    document.getElementById("key")?.focus();
  }, []);

  function submit(event: Event) {
    event.preventDefault();
    if (!busy) onKey(key.trim());
  }

  return (
    <main class="sign-in">
      <h1>firmquote</h1>
      <p>Quote, send a link, and watch it trade.</p>
      <form class="card" onSubmit={submit}>
        <Field id="key" label="Desk or ops key">
          {/* It has no name, so that no form can ever put it in a URL. */}
          <input id="key" type="password" required value={key} onInput={(event) => setKey(event.currentTarget.value)} />
        </Field>
        {problem && !busy && <Notice tone="bad" title={problem} />}
        <button type="submit" class="primary" aria-disabled={busy}>
          {busy ? "Signing in…" : "Sign in"}
        </button>
      </form>
      <p class="faint">
        <code>npm start</code> prints a desk key. This tab keeps it until you sign out or close the tab.
      </p>
    </main>
  );
}
