import { useEffect, useState } from "preact/hooks";
import { Firmquote, type Me, RefusedError } from "../../../../client/index.ts";
import { Session, SessionContext } from "../state/session.ts";
import { API_URL, credentials, drafts, identities } from "../state/storage.ts";
import { Console } from "./console.tsx";
import { SignIn } from "./sign-in.tsx";

const REVOKED = "Your key has been revoked. Sign in with another: what you typed is kept.";
const UNKNOWN = "This is not a key of this desk. It may be mistyped, or have been revoked.";

/** Signs in and out. The key is kept for this tab alone. */
export function App() {
  const [session, setSession] = useState(resume);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();

  /** After a reload it waits for no answer, so that in an outage a halt goes on being sent, and can be seen. */
  function resume(): Session | undefined {
    const [key, me] = [credentials.get("key"), identities.get("me")];
    return key && me ? open(key, new Firmquote({ url: API_URL, key }), me) : undefined;
  }

  function open(key: string, client: Firmquote, me: Me): Session {
    return new Session(key, client, me, () => credentials.get("key") === key && end(REVOKED));
  }

  function end(why?: string) {
    credentials.clear();
    identities.clear();
    setSession(undefined);
    setProblem(why);
  }

  async function signIn(key: string) {
    setBusy(true);
    try {
      const client = new Firmquote({ url: API_URL, key });
      const me = await client.getMe();
      if (me.role === "counterparty") return end("This is a counterparty's key. The console takes a desk or ops key.");
      credentials.put("key", key);
      identities.put("me", me);
      setSession(open(key, client, me));
    } catch (error) {
      if (error instanceof RefusedError || error instanceof TypeError) end(UNKNOWN);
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
    // A tab that was signed in before an upgrade may hold only its key.
    const key = credentials.get("key");
    if (key && !session) signIn(key);
  }, []);

  if (!session) return <SignIn busy={busy} problem={problem} onKey={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <Console onSignOut={signOut} />
    </SessionContext.Provider>
  );
}
