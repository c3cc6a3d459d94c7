import { useEffect, useState } from "preact/hooks";
import { v4 } from "uuid";
import { CloseScreen } from "../close/screen.tsx";
import { CounterpartiesScreen } from "../counterparties/screen.tsx";
import { InstrumentsScreen } from "../instruments/screen.tsx";
import { KeysScreen } from "../keys/screen.tsx";
import { NewSecret } from "../keys/secret.tsx";
import { NewLinks } from "../links/standing.tsx";
import { PricesScreen } from "../prices/screen.tsx";
import { QuotesScreen } from "../quotes/screen.tsx";
import { DirectoryContext, useLiveDirectory } from "../state/directory.ts";
import { type Pulse, standingQuotes, usePulse } from "../state/pulse.ts";
import { hrefOf, useRoute } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { TradesScreen } from "../trades/screen.tsx";
import { HaltPanel } from "./halt-panel.tsx";
import { SignOutPanel } from "./sign-out-panel.tsx";
import { Toast } from "./toast.tsx";
import { Warnings } from "./warnings.tsx";

const SCREENS = [
  { name: "quotes", title: "Quotes", Screen: QuotesScreen },
  { name: "prices", title: "Prices", Screen: PricesScreen },
  { name: "trades", title: "Trades", Screen: TradesScreen },
  { name: "counterparties", title: "Counterparties", Screen: CounterpartiesScreen },
  { name: "instruments", title: "Instruments", Screen: InstrumentsScreen },
  { name: "close", title: "Close of day", Screen: CloseScreen },
  { name: "keys", title: "Keys", Screen: KeysScreen },
] as const;

const CONNECTION = { connecting: "Connecting", live: "Live", lost: "Not live" };

/** The frame around every screen. */
export function Console({ onSignOut }: { onSignOut(): void }) {
  const session = useSession();
  const [name, ...path] = useRoute();
  const pulse = usePulse();
  const directory = useLiveDirectory();
  /** What hangs from the bar. Each press of Halt makes a new halt, so no earlier scope or wait is in its way. */
  const [panel, setPanel] = useState<{ halt: string } | "sign out">();
  const closePanel = () => setPanel(undefined);
  const current = SCREENS.find((screen) => screen.name === name) ?? SCREENS[0];
  const waiting = countWaiting(pulse, session.client.serverTime());
  const title = `${headline(pulse, waiting)}${current.title} · firmquote`;

  useEffect(() => session.start(), [session]);
  useEffect(() => {
    document.title = title;
  }, [title]);

  return (
    <DirectoryContext.Provider value={directory}>
      <header class="top">
        <div class="bar">
          <h1>firmquote</h1>
          <nav aria-label="Screens">
            {SCREENS.map((screen) => (
              <a key={screen.name} href={hrefOf(screen.name)} aria-current={screen === current && "page"}>
                {screen.title}
                {screen.name === "quotes" && waiting > 0 && (
                  <span class="count">
                    {waiting}
                    <span class="unseen"> waiting</span>
                  </span>
                )}
              </a>
            ))}
          </nav>
          {session.me.role === "ops" && <span class="badge">Read only</span>}
          <span class={`connection ${pulse.connection}`}>{CONNECTION[pulse.connection]}</span>
          {session.can("quote") && (
            <button
              type="button"
              class="danger"
              aria-expanded={typeof panel === "object"}
              onClick={() => setPanel({ halt: `halt ${v4()}` })}
            >
              Halt
            </button>
          )}
          <button
            type="button"
            onClick={() => (session.decisions.waiting.length > 0 ? setPanel("sign out") : onSignOut())}
          >
            Sign out
          </button>
        </div>
        <Warnings pulse={pulse} />
        {typeof panel === "object" && (
          <HaltPanel key={panel.halt} name={panel.halt} waiting={pulse.inbox.data ?? []} onClose={closePanel} />
        )}
        {panel === "sign out" && <SignOutPanel onSignOut={onSignOut} onClose={closePanel} />}
      </header>
      <main class={pulse.connection === "lost" ? "stale" : ""}>
        <NewSecret />
        <NewLinks />
        <current.Screen path={path} inbox={pulse.inbox} />
        <Toast />
      </main>
    </DirectoryContext.Provider>
  );
}

function countWaiting({ inbox: { data = [] } }: Pulse, now: number): number {
  return data.filter((item) => standingQuotes(item, now).length === 0).length;
}

/** What the tab's title starts with, for when the console is behind another. */
function headline({ connection, halts, alarms }: Pulse, waiting: number): string {
  if (connection === "lost") return "Not live · ";
  if (alarms.length > 0) return "Alarm · ";
  if (halts.length > 0) return "Halted · ";
  return waiting > 0 ? `(${waiting}) ` : "";
}
