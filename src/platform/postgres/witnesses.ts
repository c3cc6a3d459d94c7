import { randomUUID } from "node:crypto";
import { sql } from "./sql.ts";
import { reading, type Statement } from "./statement.ts";

/** Proof of one commit, as `leave_witness` gives it: a random id, a count of the commits under that id, and a time. */
export type Witness = string;

export const isWitness = (text: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} \d{1,9} \d{1,11}$/.test(text);

/** While a backup runs, every version of a row is kept and slows its reads down. So no row gets more than these. */
const COMMITS_PER_ID = 1000;

/** `check_books` excuses the absence of a witness that is this old. */
export const PRUNE_WITNESSES = sql`delete from witnesses where written_at < now() - interval '25 hours'`;

/**
 * The witnesses that a process demands of its database. They stay few: a commit that has checked some comes after
 * them in Postgres's log, so its own witness stands for them all.
 */
export class Witnesses {
  /** The latest under each id. */
  readonly #known = new Map<string, Witness>();
  /** Our ids that no transaction is using. An id whose commit failed is dropped, since its row may still be locked. */
  readonly #free: { id: string; commits: number }[] = [];

  /** `onCommit` hears of each commit that changed the books, before its caller does. */
  constructor(private readonly onCommit: () => void) {}

  get all(): Witness[] {
    return [...this.#known.values()];
  }

  add(witness: Witness): void {
    const known = this.#known.get(idOf(witness));
    if (!known || commitsOf(known) < commitsOf(witness)) this.#known.set(idOf(witness), witness);
  }

  /** The last statement of a transaction that began by checking `checked`. Read its result only after the commit. */
  leave(checked: Witness[]): Statement<void> {
    const { id, commits } = this.#free.pop() ?? { id: randomUUID(), commits: 0 };
    return reading(sql`select leave_witness(${id}, ${commits + 1}) as witness`, ([row]: { witness?: Witness }[]) => {
      const witness = row?.witness;
      if (commits + 1 < COMMITS_PER_ID) this.#free.push({ id, commits: witness ? commits + 1 : commits });
      if (!witness) return;
      for (const old of checked) if (this.#known.get(idOf(old)) === old) this.#known.delete(idOf(old));
      this.add(witness);
      this.onCommit();
    });
  }
}

const idOf = (witness: Witness) => witness.slice(0, witness.indexOf(" "));
const commitsOf = (witness: Witness) => Number(witness.split(" ")[1]);
