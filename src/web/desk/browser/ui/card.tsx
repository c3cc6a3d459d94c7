import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Live } from "../state/live.ts";
import { refusalWords } from "../text/refusals.ts";
import { Notice } from "./notice.tsx";

interface Props {
  title: string;
  /** The data that it shows. It says when that is out of date. */
  live?: Live<unknown>;
  tools?: ComponentChildren;
  /** Makes it a panel, which takes the focus as it opens, closes on Escape, and then gives the focus back. */
  onClose?(): void;
  children: ComponentChildren;
}

/** Nothing in the console is modal, so that Halt and the warnings are never covered. */
export function Card({ title, live, tools, onClose, children }: Props) {
  const id = useId();
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    if (!onClose) return undefined;
    const opener = document.activeElement;
    heading.current?.focus();
    return () => opener instanceof HTMLElement && opener.focus({ preventScroll: true });
  }, []);

  return (
    <section
      class={`card ${onClose ? "panel" : ""} ${live?.stale ? "stale" : ""}`}
      aria-labelledby={id}
      onKeyDown={({ key }) => key === "Escape" && onClose?.()}
    >
      <header>
        <h2 id={id} ref={heading} tabIndex={-1}>
          <bdi>{title}</bdi>
        </h2>
        {live?.stale && live.data !== undefined && <span class="badge doubtful">Out of date</span>}
        <div class="buttons">
          {tools}
          {onClose && (
            <button type="button" class="small" onClick={onClose}>
              Close
            </button>
          )}
        </div>
      </header>
      {live?.error !== undefined && (
        <Notice tone="bad" title="This could not be read.">
          {refusalWords(live.error)}
        </Notice>
      )}
      {children}
      {live && live.data === undefined && live.error === undefined && <p class="empty">Reading…</p>}
    </section>
  );
}
