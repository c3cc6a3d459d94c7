import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { v5 } from "uuid";
import { type Firmquote, type Me, RefusedError, type Scope } from "../../../../client/index.ts";
import { Decisions } from "./decisions.ts";
import { Feed } from "./feed.ts";

/** All that belongs to one key, from signing in to signing out. */
export class Session {
  readonly decisions: Decisions;
  readonly feed: Feed;

  constructor(
    private readonly key: string,
    /** For reads. Changes go through `decisions`, or have a key from `keyFor`. */
    readonly client: Firmquote,
    readonly me: Me,
    private readonly onRevoked: () => void,
  ) {
    this.feed = new Feed(key, (error) => this.noteError(error));
    this.decisions = new Decisions(key, (error) => {
      this.noteError(error);
      this.feed.changed.set("everything");
    });
  }

  /** Whether to offer an action. It is the API that enforces scopes. */
  can(scope: Scope): boolean {
    return this.me.role === "desk" && this.me.scopes.includes(scope);
  }

  /** The time that is so many seconds from now, by the server's clock. */
  inSeconds(seconds: number): Date {
    return new Date(this.client.serverTime() + seconds * 1000);
  }

  /** The same idempotency key for the same terms, in any tab. No colleague can work it out, and so get its answer. */
  keyFor(...terms: unknown[]): string {
    return v5(JSON.stringify([this.key, ...terms]), v5.URL);
  }

  noteError(error: unknown): void {
    if (error instanceof RefusedError && error.code === "unauthorized") this.onRevoked();
  }

  /** Gives back the way to end it. */
  start(): () => void {
    const stopFollowing = this.feed.follow();
    const warn = (event: BeforeUnloadEvent) => {
      if (this.decisions.waiting.length === 0) return;
      event.preventDefault();
      // Chrome before 119 asks only if this is set.
      event.returnValue = true;
    };
    addEventListener("beforeunload", warn);
    this.decisions.resumeAll();
    return () => {
      removeEventListener("beforeunload", warn);
      stopFollowing();
      this.decisions.stopAll();
    };
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("Nobody is signed in.");
  return session;
}
