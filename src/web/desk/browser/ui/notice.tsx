import type { ComponentChildren } from "preact";

interface Props {
  tone: "good" | "doubtful" | "bad";
  title: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, title, actions, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={tone === "good" ? "status" : "alert"}>
      <p>
        <strong>{title}</strong> {children}
      </p>
      {actions && <div class="buttons">{actions}</div>}
    </div>
  );
}
