import type { Transaction } from "../platform/postgres/transaction.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Behaviour } from "./command.ts";
import type { Claim } from "./idempotency.ts";
import { claim, storeAnswer } from "./idempotency.ts";

export interface CommandResult {
  /** Whether `json` is a refusal. */
  refused: boolean;
  json: string;
  /** Whether it is the answer to an earlier copy. */
  replayed: boolean;
}

/**
 * Runs a command in the transaction that claims its key, so that both commit or neither does. A conflict is stored as a
 * success is, so that a late copy cannot succeed after its sender was told no. Any other refusal leaves the key unused.
 */
export async function runOnce<Request>(
  tx: Transaction,
  command: Behaviour<Request, unknown, unknown>,
  request: Request,
  keyClaim: Claim | null,
): Promise<CommandResult> {
  const earlier = keyClaim && (await claim(tx, keyClaim));
  if (earlier) {
    const { refused, answer } = earlier;
    const json =
      command.replay && !refused ? JSON.stringify(await command.replay(tx, JSON.parse(answer), request)) : answer;
    return { refused, json, replayed: true };
  }

  tx.savepoint();
  const answer = await command.run(tx, request).catch(async (error) => {
    if (!(error instanceof Refusal && error.isConflict)) throw error;
    await tx.rollbackToSavepoint();
    return error;
  });
  const [refused, json] = [answer instanceof Refusal, JSON.stringify(answer)];
  if (keyClaim) {
    const stored = command.toStored && !refused ? JSON.stringify(command.toStored(answer)) : json;
    tx.write(storeAnswer(keyClaim, { refused, answer: stored }));
  }
  return { refused, json, replayed: false };
}
