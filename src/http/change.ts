import type { Postgres, Transaction } from "../lib/postgres.ts";
import { type Claim, claim, storeAnswer } from "./idempotency.ts";
import { Problem } from "./problem.ts";
import { respond } from "./respond.ts";

/** A change that is safe to repeat. Unless it says otherwise, its answer is stored and a repeat gets that. */
export type Change<Request, Answer, Memo> = {
  apply(tx: Transaction, request: Request): Promise<Answer>;
} & (
  | { remember?: undefined; recall?: undefined }
  | {
      /** What to store instead: an id, or the answer without its secret. */
      remember(answer: Answer): Memo;
      /** What a repeat gets, made from that. */
      recall(tx: Transaction, memo: Memo, request: Request): Promise<unknown> | object;
    }
);

/** Runs a change in one transaction with the claim on its key, so that both commit or neither does. */
export function runChange<Request, Answer, Memo>(
  postgres: Postgres,
  change: Change<Request, Answer, Memo>,
  request: Request,
  successStatus: number,
  keyClaim: Claim | null,
): Promise<Response> {
  return postgres.transaction(async (tx) => {
    const stored = keyClaim && (await claim(tx, keyClaim));
    if (stored) {
      const answer =
        change.recall && stored.status === successStatus
          ? JSON.stringify(await change.recall(tx, JSON.parse(stored.answer), request))
          : stored.answer;
      return respond(stored.status, answer, { "idempotent-replayed": "true" });
    }

    await tx.keep();
    const { status, answer, memo } = await change.apply(tx, request).then(
      (answer) => ({ status: successStatus, answer, memo: change.remember ? change.remember(answer) : answer }),
      async (error) => {
        // A 409 is stored too, so that a late copy cannot succeed after its sender was told no.
        if (!(error instanceof Problem && error.status === 409)) throw error;
        await tx.undo();
        return { status: error.status, answer: error, memo: error };
      },
    );
    if (keyClaim) {
      await Promise.all([tx.query(storeAnswer(keyClaim, { status, answer: JSON.stringify(memo) })), tx.commit()]);
    }
    return respond(status, JSON.stringify(answer));
  });
}
