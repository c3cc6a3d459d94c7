import type { Counterparty } from "../../../../client/index.ts";
import type { Draft } from "../state/draft.ts";
import { counted, duration } from "../text/format.ts";
import { numberOf, requireNumber } from "../text/numbers.ts";
import { NumberField } from "../ui/number-field.tsx";

type FillLimit = Counterparty["fillLimit"];

/** Both are empty for no limit. */
export type TypedFillLimit = Record<"fillTrades" | "fillSeconds", string>;

export function FillLimitFields({ values, bind }: Pick<Draft<TypedFillLimit>, "values" | "bind">) {
  const required = !isEmpty(values);
  return (
    <>
      <h3>Fill limit</h3>
      <div class="pairs">
        <NumberField label="Most trades" placeholder="No limit" required={required} {...bind("fillTrades")} />
        <NumberField label="Within seconds" required={required} {...bind("fillSeconds")} />
      </div>
      <p class="faint">Further accepts in that time are rejected, so that the desk can move its other prices first.</p>
    </>
  );
}

const isEmpty = ({ fillTrades, fillSeconds }: TypedFillLimit) => fillTrades === "" && fillSeconds === "";

export const fillLimitAsTyped = (limit: FillLimit = "unlimited"): TypedFillLimit =>
  limit === "unlimited"
    ? { fillTrades: "", fillSeconds: "" }
    : { fillTrades: String(limit.trades), fillSeconds: String(limit.seconds) };

export const fillLimitOf = (typed: TypedFillLimit): FillLimit =>
  isEmpty(typed)
    ? "unlimited"
    : { trades: Number(requireNumber(typed.fillTrades)), seconds: Number(requireNumber(typed.fillSeconds)) };

/** As in "3 trades in 10 seconds". Nothing for no limit. */
export function fillLimitWords(typed: TypedFillLimit): string | undefined {
  if (isEmpty(typed)) return undefined;
  const [trades, seconds] = [Number(numberOf(typed.fillTrades)), Number(numberOf(typed.fillSeconds))];
  return trades > 0 && seconds > 0 ? `${counted(trades, "trade")} in ${duration(seconds)}` : "an unfinished limit";
}
