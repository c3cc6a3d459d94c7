import { useEffect, useState } from "preact/hooks";
import { Firmquote, RefusedError } from "../../../../client/index.ts";
import { Session, SessionContext } from "../state/session.ts";
import { API_URL, credentials, drafts } from "../state/storage.ts";
import { Console } from "./console.tsx";
import { SignIn } from "./sign-in.tsx";

const REVOKED = "Your key has been revoked. Sign in with another: what you typed is kept.";
const UNKNOWN = "This is not a key of this desk. It may be mistyped, or have been revoked.";

/** Signs in and out. The key is kept for this tab alone. */
export function App() {
  const [session, setSession] = useState<Session>();
  const [busy, setBusy] = useState(credentials.get("key") !== undefined);
  const [problem, setProblem] = useState<string>();

  function end(why?: string) {
    credentials.clear();
    setSession(undefined);
    setProblem(why);
  }

  async function signIn(key: string, ifRefused: string) {
    setBusy(true);
    try {
      const client = new Firmquote({ url: API_URL, key });
      const me = await client.getMe();
      if (me.role === "counterparty") return end("This is a counterparty's key. The console takes a desk or ops key.");
      credentials.put("key", key);
      setSession(new Session(key, client, me, () => credentials.get("key") === key && end(REVOKED)));
    } catch (error) {
      if (error instanceof RefusedError || error instanceof TypeError) end(ifRefused);
      else setProblem("firmquote does not answer. Try again in a moment.");
    } finally {
      setBusy(false);
    }
  }

  function signOut() {
    drafts.clear();
    end();
  }

  useEffect(() => {
    const key = credentials.get("key");
    if (key) signIn(key, REVOKED);
  }, []);

  if (!session && busy && credentials.get("key")) return <main class="empty">Connecting…</main>;
  if (!session) return <SignIn busy={busy} problem={problem} onKey={(key) => signIn(key, UNKNOWN)} />;
  return (
    <SessionContext.Provider value={session}>
      <Console onSignOut={signOut} />
    </SessionContext.Provider>
  );
}
