import { problemOf } from "../api/http/problem.ts";
import type { Mode, Postgres } from "../platform/postgres/pool.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";
import { type Claim, claim, storeAnswer } from "./idempotency.ts";

/** A change that is safe to repeat. Unless it says otherwise, its answer is stored and a repeat gets that. */
export interface Change<Request, Answer, Stored> {
  apply(tx: Transaction, request: Request): Promise<Answer>;
  /** What to store instead: an id, or the answer without its secret. */
  toStored?(answer: Answer): Stored;
  /** What a repeat then gets, made from that. */
  replay?(tx: Transaction, stored: Stored, request: Request): Promise<unknown> | object;
  /** Where its statements run all day. */
  mode?: Mode;
}

export interface ChangeResult {
  status: number;
  json: string;
  /** Whether it is the answer to an earlier copy. */
  replayed: boolean;
}

/** A 409 is stored as a success is, so that a late copy cannot succeed after its sender was told no. */
export function storedProblemOf(error: unknown) {
  const problem = error instanceof Refusal ? problemOf(error) : undefined;
  return problem?.status === 409 ? problem : undefined;
}

/** Runs a change in one transaction with the claim on its key, so that both commit or neither does. */
export function runChange<Request, Answer, Stored>(
  postgres: Postgres,
  change: Change<Request, Answer, Stored>,
  request: Request,
  successStatus: number,
  keyClaim: Claim | null,
): Promise<ChangeResult> {
  return postgres.transaction(async (tx) => {
    const earlier = keyClaim && (await claim(tx, keyClaim));
    if (earlier) {
      const answer =
        change.replay && earlier.status === successStatus
          ? JSON.stringify(await change.replay(tx, JSON.parse(earlier.answer), request))
          : earlier.answer;
      return { status: earlier.status, json: answer, replayed: true };
    }

    tx.savepoint();
    const { status, answer, stored } = await change.apply(tx, request).then(
      (answer) => ({ status: successStatus, answer, stored: change.toStored ? change.toStored(answer) : answer }),
      async (error) => {
        const problem = storedProblemOf(error);
        if (!problem) throw error;
        await tx.rollbackToSavepoint();
        return { status: problem.status, answer: problem, stored: problem };
      },
    );
    if (keyClaim) tx.write(storeAnswer(keyClaim, { status, answer: JSON.stringify(stored) }));
    return { status, json: JSON.stringify(answer), replayed: false };
  }, change.mode);
}
