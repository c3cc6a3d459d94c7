import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { keepCellsApart, looksLikeCells } from "../../../shared/browser/typed-number.ts";
import { amount } from "../text/format.ts";
import { asTyped, meaningsOf, numberOf } from "../text/numbers.ts";
import { Field, type FieldProps } from "./fields.tsx";

/** Shows how it reads what was typed. While that is in doubt it asks, and its form cannot be sent. */
export function NumberField({ label, value, onChange, ...rest }: FieldProps) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [number, meanings] = [numberOf(value), meaningsOf(value).map((meaning) => asTyped(meaning))];
  const notNumber = looksLikeCells(value) ? "Not a number: it looks like more than one" : "Not a number";
  const doubt = meanings.length > 1 ? `Is that ${meanings.join(" or ")}? Choose one.` : `${notNumber}.`;
  const problem = value !== "" && number === undefined ? doubt : "";
  useLayoutEffect(() => input.current?.setCustomValidity(problem), [problem]);

  const choices = meanings
    .filter((meaning) => meaning !== number)
    .map((meaning) => (
      <button
        key={meaning}
        type="button"
        onClick={() => {
          onChange(meaning);
          input.current?.focus();
        }}
      >
        {meaning}
      </button>
    ));

  function reading() {
    if (number === undefined) return problem && (choices.length > 0 ? <>Which? {choices}</> : notNumber);
    if (choices.length > 0) return <>A decimal, not {choices}</>;
    return amount(number) === value.trim() ? "" : `= ${amount(number)}`;
  }

  return (
    <Field id={id} label={label}>
      <input
        id={id}
        ref={input}
        type="text"
        class="number"
        spellcheck={false}
        value={value}
        aria-invalid={problem !== ""}
        aria-describedby={`${id}-reading`}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
        onPaste={keepCellsApart}
        {...rest}
      />
      <div id={`${id}-reading`} class={problem ? "reading warning" : "reading"}>
        {reading()}
      </div>
    </Field>
  );
}
