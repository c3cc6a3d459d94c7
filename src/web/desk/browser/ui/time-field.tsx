import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { boundary } from "../text/format.ts";
import { Field, type FieldProps } from "./fields.tsx";

/** In a field's value, for a date or a time of day that is only partly typed. */
const PARTLY = "?";

/** The time that a TimeField's value names in this machine's zone: nothing if it is empty, and null if it is not whole. */
export function timeOf(value: string): Date | undefined | null {
  if (value === "") return undefined;
  const [date = "", clock = ""] = value.split("T");
  if (!/^\d{4}-/.test(date) || date < "1971" || clock === PARTLY) return null;
  return new Date(`${date}T${clock || "00:00"}`);
}

/** A date, and a time of day that is midnight unless it is given. One input for both has no value until both are. */
export function TimeField({ label, value, onChange }: FieldProps) {
  const id = useId();
  const [date, clock] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const inputs = () => [date.current, clock.current].filter((input) => input !== null);

  function read() {
    const parts = inputs().map((input) => (input.validity.badInput ? PARTLY : input.value));
    const typed = parts.some(Boolean) ? parts.join("T") : "";
    if (typed !== value) onChange(typed);
  }

  useLayoutEffect(() => {
    for (const [i, input] of inputs().entries()) {
      const part = value.split("T")[i] ?? "";
      if (part !== PARTLY && (input.value !== part || input.validity.badInput)) input.value = part;
    }
  }, [value]);

  const time = timeOf(value);
  // Typing a part of a date fires no input event.
  const common = { onInput: read, onKeyUp: read, "aria-invalid": time === null, "aria-describedby": `${id}-reading` };
  return (
    <div class="time">
      <Field id={id} label={label}>
        <div class="row">
          <input id={id} ref={date} type="date" max="9999-12-31" {...common} />
          <input ref={clock} type="time" aria-label="Time of day" {...common} />
        </div>
        <div id={`${id}-reading`} class={time === null ? "reading warning" : "reading"}>
          {time === null && "Not a whole date and time "}
          {time && `= ${boundary(time)} `}
          {value !== "" && (
            <button type="button" onClick={() => onChange("")}>
              Clear
            </button>
          )}
        </div>
      </Field>
    </div>
  );
}
