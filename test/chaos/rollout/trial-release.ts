import { RECORD_FORMAT } from "../../../src/arrival/format.ts";
import { NextRelease } from "../../support/next-release.ts";

export const TRIAL_FORMAT = RECORD_FORMAT + 1;

/** An accept uses the trial release's feature if its reference ends so, as a tenth of the load's do. */
export const FEATURE = "7";

/** Its edges record accepts that use the feature in a newer format, and its workers note that format in a new column. */
export function makeTrialRelease() {
  const release = new NextRelease();
  release.addMigration("9001_column", "-- Compatible\nalter table outcomes add column trial_format int;");
  release.addMigration(
    "9002_index",
    "-- Compatible\ncreate index concurrently if not exists outcomes_by_trial_format on outcomes (trial_format);",
  );
  release.addRecordFormat(TRIAL_FORMAT, { accept: `({ reference }) => reference?.endsWith("${FEATURE}")` });
  release.patch(
    "dist/src/arrival/accepts/apply.js",
    "tx.write(...fills.writes());",
    `$&
    const featured = new Set(recorded.flatMap(({ quoteId, attempts }) => attempts[0].v === ${TRIAL_FORMAT} ? quoteId : []));
    const noted = applied.decided.flatMap(({ quoteId }) => featured.has(quoteId) ? quoteId : []);
    tx.write(sql\`update outcomes set trial_format = ${TRIAL_FORMAT} where quote_id = any(\${array("uuid", noted)})\`);`,
  );
  return release;
}
