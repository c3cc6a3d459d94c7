import { useDirectory } from "../state/directory.ts";
import { counted, isolated } from "../text/format.ts";
import { Confirmation } from "../ui/fields.tsx";
import { namesWords } from "./audience.tsx";
import { isPull, leapsOf, type Move, moveWords } from "./moves.ts";
import { levelWords, SIDES } from "./rows.ts";

interface Props {
  moves: Move[];
  /** For whom and for how long, in words. */
  terms: string;
  suspended: string[];
  /** Why none of it can be posted. */
  obstacle: string | undefined;
}

export function BoardPreview({ moves, terms, suspended, obstacle }: Props) {
  const directory = useDirectory();
  const large = moves.filter((move) => !move.problem && leapsOf(move).length > 0);
  if (moves.length === 0) return <p class="preview faint">What you change shows here before anything is sent.</p>;
  return (
    <>
      <div class="preview">
        {moves.map((move) => (
          <MovePreview key={move.row.instrument.symbol} move={move} />
        ))}
        {obstacle ? <p class="warning">{obstacle}</p> : <p>{terms}.</p>}
        {suspended.length > 0 && <p class="faint">Suspended, so given no price: {namesWords(suspended, directory)}.</p>}
      </div>
      {large.length > 0 && <Confirmation>{`Post the large move: ${large.map(moveWords).join("; ")}`}</Confirmation>}
    </>
  );
}

function MovePreview({ move }: { move: Move }) {
  const directory = useDirectory();
  const { instrument, live, levels, others } = move.row;
  if (move.problem) {
    return (
      <p class="warning">
        {isolated(instrument.symbol)}: {move.problem}
      </p>
    );
  }
  const liveSides = SIDES.filter((side) => levels[side].length > 0);
  const pulled = liveSides.filter((side) => !move[side]);
  const losers = live.filter((price) => pulled.some((side) => price[side])).map(({ counterpartyId }) => counterpartyId);
  const now = liveSides.map((side) => `${side} ${levelWords(levels[side])}`).join(", ");
  const leaps = leapsOf(move);
  return (
    <p>
      <strong>{moveWords(move)}</strong>
      <span class="faint">
        {now ? `Now ${now}. ` : isPull(move) ? "None is live. " : "New. "}
        {others > 0 && `${counted(others, "live price")} of others will not move. `}
      </span>
      {pulled.length > 0 && (
        <span class="warning">
          Pulls the {pulled.join(" and the ")} of {namesWords(losers, directory)}.{" "}
        </span>
      )}
      {leaps.length > 0 && <span class="warning">Large move: {leaps.join(", ")}.</span>}
    </p>
  );
}
