import { useState } from "preact/hooks";
import { LifetimeField } from "../quotes/price-fields.tsx";
import type { Send } from "../state/decisions.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { useSession } from "../state/session.ts";
import { Shelf } from "../state/storage.ts";
import { nextAsOf } from "../state/ticks.ts";
import { amount, counted, duration, sentences } from "../text/format.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Finder, useMatching } from "../ui/finder.tsx";
import { type Audience, audienceWords, CounterpartyChecklist, chosenOf, WhomField } from "./audience.tsx";
import { Grid } from "./grid.tsx";
import { isPull, itemsOf, type Move, moveOf, moveWords } from "./moves.ts";
import { BoardPreview } from "./preview.tsx";
import { rowsOf, type Typed } from "./rows.ts";
import { MAX_PRICES, type Standing } from "./standing.ts";

const SETTINGS: Audience & { seconds: string } = { whom: "all", ids: [], seconds: "300" };
const NOTHING: Standing = { live: [], usedUp: [], refused: [], isCut: false };
/** The label of a longer post only counts the rest. */
const MAX_TOLD = 8;

/** By symbol, what this tab last posted. */
const posted = new Shelf<Typed>("posted price");

/** One action posts every row that has been changed, as one tick. */
export function Board({ standing }: { standing: Standing | undefined }) {
  const session = useSession();
  const directory = useDirectory();
  const settings = useDraft("board settings", SETTINGS, { kept: true });
  // A row is one field, so that the bid which was typed goes out with the offer that stood beside it.
  const draft = useDraft<Record<string, Typed | undefined>>("board", {});
  const [sought, setSought] = useState("");
  const [last, setLast] = useState(() => Object.fromEntries(posted.entries()));

  const isRead = directory.isRead && standing !== undefined;
  const chosen = chosenOf(settings.values, directory);
  const rows = rowsOf(directory.instruments, standing ?? NOTHING, new Set(chosen.map(({ id }) => id)), last);
  const found = useMatching(isRead ? rows : undefined, sought, ({ instrument }) => instrument.symbol);
  const empty = sought
    ? "No instrument has that in its symbol."
    : "There is no instrument yet. Create one under Instruments.";
  const finder = <Finder label="Find an instrument" value={sought} onChange={setSought} />;
  if (!session.can("quote")) {
    return (
      <>
        <div class="settings">{finder}</div>
        <Grid {...found} empty={empty} />
      </>
    );
  }

  const moves = rows.flatMap((row) => {
    const typed = draft.values[row.instrument.symbol];
    return typed ? moveOf(row, typed) : [];
  });
  const ttlSeconds = Number(settings.values.seconds);
  const whom = audienceWords(settings.values, directory);
  const terms = `For ${whom}${moves.every(isPull) ? "" : `, good for ${duration(ttlSeconds)}`}`;
  const obstacle = obstacleOf(moves.length * chosen.length);

  const send: Send<unknown> = (client, options) => {
    const seen = moves.flatMap(({ row }) => [...row.live, ...row.usedUp].map(({ asOf }) => asOf));
    const prices = moves.flatMap((move) => itemsOf(move, chosen));
    return client.postTicks([{ asOf: nextAsOf(session.client, seen), ttlSeconds, prices }], options);
  };

  function remember() {
    for (const [symbol, typed] of Object.entries(draft.values))
      if (typed?.bid || typed?.offer) posted.put(symbol, typed);
    setLast(Object.fromEntries(posted.entries()));
  }

  return (
    <DecisionForm
      draft={draft}
      action="Post prices"
      ready={isRead && moves.length > 0 && !obstacle && moves.every(({ problem }) => !problem)}
      label={() => sentences(`Post ${movesWords(moves)}`, terms)}
      send={send}
      onDone={remember}
      onClose={() => {}}
    >
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only hears the keys of its fields. */}
      <div class="stack" onKeyDown={toButtonOnEnter}>
        <div class="settings">
          <WhomField bind={settings.bind} />
          <LifetimeField {...settings.bind("seconds")} />
          {finder}
        </div>
        {settings.values.whom === "some" && (
          <CounterpartyChecklist ids={settings.values.ids} onChange={(ids) => settings.set({ ids })} />
        )}
        <Grid
          {...found}
          empty={empty}
          editing={{ edits: draft.values, onEdit: (symbol, typed) => draft.set({ [symbol]: typed }) }}
        />
      </div>
      {isRead && (
        <BoardPreview
          moves={moves}
          terms={terms}
          suspended={chosen.flatMap(({ id, suspended }) => (suspended ? id : []))}
          obstacle={obstacle}
        />
      )}
    </DecisionForm>
  );
}

function obstacleOf(items: number): string | undefined {
  if (items === 0) return "Choose at least one counterparty.";
  if (items <= MAX_PRICES) return undefined;
  return `That is ${counted(items, "price")}, and one post takes ${amount(String(MAX_PRICES))}. Post it in parts.`;
}

function movesWords(moves: Move[]): string {
  const rest = moves.length > MAX_TOLD ? [`and ${counted(moves.length - MAX_TOLD, "other instrument")}`] : [];
  return [...moves.slice(0, MAX_TOLD).map(moveWords), ...rest].join("; ");
}

/** Enter in a field would post half a price, and with the preview out of sight. So it leads there, and a second posts. */
function toButtonOnEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
  event.preventDefault();
  event.target.form?.querySelector<HTMLElement>("[type=submit]")?.focus();
}
