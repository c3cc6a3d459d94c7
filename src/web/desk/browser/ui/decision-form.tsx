import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useCell } from "../state/cell.ts";
import type { Send } from "../state/decisions.ts";
import type { Draft } from "../state/draft.ts";
import { useSession } from "../state/session.ts";
import { Outcome } from "./outcome.tsx";

export interface DecisionFormProps<Answer> {
  draft: Pick<Draft<unknown>, "name" | "reset">;
  /** The text of its button. */
  action: string;
  danger?: boolean;
  /** Whether its first field takes the focus as it opens. */
  focus?: boolean;
  /** Whether there is yet anything to send. */
  ready?: boolean;
  /** Says what is decided, with every term, in words that stand without the form. */
  label(): string;
  send: Send<Answer>;
  onDone?(answer: Answer): void;
  /** With it, the form can be left and its draft thrown away. */
  onClose?(): void;
  children: ComponentChildren;
  /** What can be done about a refusal. It stands beneath the refusal. */
  remedy?: ComponentChildren;
}

/** One decision with one key. It is locked from when it is sent until its outcome is known, also across a reload. */
export function DecisionForm<Answer>(props: DecisionFormProps<Answer>) {
  const { draft, action, danger, ready = true, label, send, onClose, children } = props;
  const { decisions } = useSession();
  const decision = useCell(decisions.byForm).get(draft.name);
  const locked = decisions.isUnderWay(draft.name);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const { shown, done } = decisions;
    shown.set([...shown.value, draft.name]);
    const stopListening = done.listen((it) => {
      if (it?.form !== draft.name) return;
      latest.current.draft.reset();
      latest.current.onDone?.(it.answer as Answer);
    });
    return () => {
      stopListening();
      shown.set(shown.value.filter((name) => name !== draft.name));
    };
  }, [decisions, draft.name]);

  const element = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (props.focus) element.current?.querySelector("input")?.focus();
  }, []);

  function submit(event: Event) {
    event.preventDefault();
    if (!ready) return;
    // The fields are about to be locked, and the keyboard would lose its place with them.
    element.current?.querySelector<HTMLElement>("[type=submit]")?.focus();
    decisions.decide(draft.name, label(), send);
  }

  function discard() {
    decisions.forget(draft.name);
    draft.reset();
    onClose?.();
  }

  return (
    <form ref={element} aria-label={action} autocomplete="off" onSubmit={submit} onInvalidCapture={unfold}>
      <fieldset disabled={locked}>{children}</fieldset>
      {decision && <Outcome form={draft.name} decision={decision} />}
      {props.remedy}
      <div class="buttons">
        <button
          type="submit"
          class={danger ? "danger" : "primary"}
          aria-disabled={locked || !ready}
          onClick={(event) => isRepeat(event) && event.preventDefault()}
        >
          {action}
        </button>
        {onClose && (
          <button type="button" disabled={locked} onClick={discard}>
            Discard
          </button>
        )}
      </div>
    </form>
  );
}

/** A browser refuses a form with a bad value, but cannot point at a field that is folded away. */
function unfold({ target }: Event): void {
  const section = (target as Element).closest("details");
  if (section) section.open = true;
}

/** The second click of a double click. The answer may have come between the two, and put another button there. */
export const isRepeat = ({ detail }: MouseEvent) => detail > 1;
