import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { amount } from "../text/format.ts";
import { meaningsOf, numberOf } from "../text/numbers.ts";
import { Field, type FieldProps } from "./fields.tsx";

/** Shows how it reads what was typed. While that is in doubt it asks, and its form cannot be sent. */
export function NumberField({ label, value, onChange, ...rest }: FieldProps) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [number, meanings] = [numberOf(value), meaningsOf(value)];
  const doubt = meanings.length > 1 ? `Is that ${meanings.join(" or ")}? Choose one.` : "This is not a number.";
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
    if (number === undefined) return problem && (choices.length > 0 ? <>Which? {choices}</> : "Not a number");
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
        {...rest}
      />
      <div id={`${id}-reading`} class={problem ? "reading warning" : "reading"}>
        {reading()}
      </div>
    </Field>
  );
}
