import fc from "fast-check";
import { expect, test } from "vitest";
import { deployForFile, expectCleanBooks } from "../../support/helpers.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { runStep, step } from "./commands.ts";
import { History } from "./history.ts";
import { RARE } from "./rare.ts";

// To look further: MODEL_SEED=7 MODEL_RUNS=500 npx vitest run test/integration/model
const seed = Number(process.env.MODEL_SEED ?? 1);
const numRuns = Number(process.env.MODEL_RUNS ?? (THOROUGH ? 100 : 12));
/** It ends the shrinking of a failure while that can still be printed, and leaves room for a very busy machine. */
const timeLimitMs = (RARE.length + numRuns) * 20_000;

/** A run that never met one of these would prove little. */
const MUST_OCCUR = Object.entries({
  accept: [
    "accepted",
    "expired",
    "cancelled",
    "replaced",
    "counterparty_suspended",
    "credit_limit",
    "position_limit",
    "fill_limit",
  ],
  acceptByLink: ["accepted", "404 unknown_token", "401 unauthorized"],
  acceptThenRevoke: ["accepted"],
  acceptStating: ["accepted", "terms_mismatch", "group_taken", "a part off its step"],
  tick: ["set", "set, accepted first", "superseded", "crossed", "out_of_bounds", "halted", "expired", "credit_limit"],
  lateTick: ["set", "superseded"],
  reuseAsOf: ["idempotency_key_reused"],
  issuePair: ["201", "409 crossed"],
  issueGroup: ["201", "409 credit_limit", "409 position_limit", "409 out_of_bounds"],
  answer: ["201", "409 wrong_state"],
  acceptThenWithdraw: ["accepted", "409 wrong_state", "cancelled 0, and 1 accepted first", "set, accepted first"],
  suspend: ["200", "409 version_conflict"],
  setLimit: ["200", "409 version_conflict"],
  issue: ["201", "409 halted"],
  amend: ["200", "409 version_conflict", "409 wrong_state", "409 credit_limit", "409 position_limit"],
  amendBack: ["200"],
  bookByDesk: ["201", "409 credit_limit", "409 position_limit"],
  affirm: ["200", "409 version_conflict"],
  dispute: ["200", "409 wrong_state", "409 version_conflict"],
  settleMany: ["settled", "400 invalid_request", "409 wrong_state", "409 version_conflict"],
  raceToSettle: ["one won"],
  match: ["200", "400 invalid_request", "409 wrong_state", "409 credit_limit", "409 position_limit"],
}).flatMap(([command, answers]) => answers.map((answer) => `${command}: ${answer}`));

const app = await deployForFile();

test(
  "random histories of every command, with repeats and late copies, agree with an independent model",
  async () => {
    console.log(`Model test: seed ${seed}, ${numRuns} histories.`);
    const seen = new Set();
    const agrees = fc.asyncProperty(fc.array(step, { maxLength: 160, size: "max" }), async (steps) => {
      const history = await History.start(app, seen);
      for (const next of steps) await runStep(history, next);
      await history.expectSameTotals();
      await history.expectSameSubjects();
    });
    const options = { unbiased: true, interruptAfterTimeLimit: timeLimitMs, markInterruptAsFailure: true };
    await fc.assert(agrees, {
      ...options,
      seed,
      examples: RARE.map((steps) => [steps]),
      numRuns: RARE.length + numRuns,
    });

    // Races make histories differ from run to run. An answer that is often missing here belongs in rare.ts.
    const missing = () => MUST_OCCUR.filter((answer) => !seen.has(answer));
    for (let more = 1; more <= 100 && missing().length > 0; more++) {
      console.log(`Still to occur: ${missing().join("; ")}.`);
      await fc.assert(agrees, { ...options, seed: 1000 * seed + more, numRuns: 1 });
    }
    expect(missing()).toEqual([]);
    await expectCleanBooks(app);
  },
  timeLimitMs + 60_000,
);
