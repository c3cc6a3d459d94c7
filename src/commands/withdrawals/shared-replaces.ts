import type { Quote } from "../../books/quotes/quote.ts";
import { type Replace, replaceQuotes } from "../../books/quotes/replace.ts";
import { withToken } from "../../books/quotes/token.ts";
import { batched } from "../../platform/batch.ts";
import { assertDefined, Outage } from "../../platform/errors.ts";
import { isLockTimeout } from "../../platform/postgres/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";
import type { Signer } from "../../platform/signer.ts";
import { type Claim, claimAll, releaseAll, type StoredAnswer, storeAnswers } from "../idempotency.ts";
import { type ChangeResult, storedProblemOf } from "../run.ts";

/** A shared transaction waits only this long for a lock. Then each of its replaces goes alone. */
const LOCK_WAIT_MS = 100;
const MAX_SHARED = 500;

export interface KeyedReplace extends Replace {
  claim: Claim;
}

/** Null for one that is to go alone. */
type Shared = ChangeResult | Refusal | null;

/**
 * A desk that streams prices has many single replaces in flight. They share a transaction, as accepts do, each under
 * its own key and stamp. A repeat, and whatever else is out of the ordinary, is left to go alone.
 */
export function sharedReplaces(postgres: Postgres, signer: Signer): (replace: KeyedReplace) => Promise<Shared> {
  async function applyAll(tx: Transaction, replaces: KeyedReplace[]): Promise<Shared[]> {
    const [, hasKey] = await tx.pipeline(
      sql`select set_config('lock_timeout', ${String(LOCK_WAIT_MS)}, true)`,
      claimAll(replaces.map(({ claim }) => claim)),
    );
    const claimed = replaces.filter((_, i) => hasKey[i]);
    const answers: (Claim & StoredAnswer)[] = [];
    const unused: Claim[] = [];

    function answerTo({ claim }: KeyedReplace, result: Quote | Refusal): Shared {
      if (!(result instanceof Refusal)) {
        answers.push({ ...claim, status: 201, answer: JSON.stringify(result.id) });
        return { status: 201, json: JSON.stringify(withToken(signer, result)), replayed: false };
      }
      const problem = storedProblemOf(result);
      if (!problem) {
        unused.push(claim);
        return result;
      }
      const json = JSON.stringify(problem);
      answers.push({ ...claim, status: problem.status, answer: json });
      return { status: problem.status, json, replayed: false };
    }

    const results = (await replaceQuotes(tx, claimed)).values();
    const shared = replaces.map((replace, i) =>
      hasKey[i] ? answerTo(replace, assertDefined(results.next().value)) : null,
    );
    tx.write(storeAnswers(answers), ...(unused.length > 0 ? [releaseAll(unused)] : []));
    return shared;
  }

  const share = batched(async (replaces: KeyedReplace[]) => {
    try {
      return await postgres.transaction((tx) => applyAll(tx, replaces), "prepared");
    } catch (error) {
      if (error instanceof Outage && !isLockTimeout(error)) throw error;
      return replaces.map(() => null);
    }
  }, MAX_SHARED);

  return async (replace) => (await share([replace]))[0] ?? null;
}
