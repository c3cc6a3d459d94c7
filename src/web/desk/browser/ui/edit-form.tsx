import type { ComponentChildren } from "preact";
import type { Send } from "../state/decisions.ts";
import type { Edit } from "../state/edit.ts";
import { changeWords } from "../text/changes.ts";
import { sentences } from "../text/format.ts";
import { DecisionForm } from "./decision-form.tsx";
import { Confirmation } from "./fields.tsx";

interface Props<Answer> {
  edit: Pick<Edit<unknown>, "name" | "reset" | "changes" | "overwritten">;
  /** Such as "instrument". */
  noun: string;
  /** Which one it is, in words. */
  subject: string;
  isNew: boolean;
  /** It must name the version whose values the edit was given, or 0 for a new one. */
  send: Send<Answer>;
  onDone(answer: Answer): void;
  onClose(): void;
  children: ComponentChildren;
}

/** Creates or changes something that is stored. It lists what it will change, and asks before it undoes a colleague. */
export function EditForm<Answer>({ edit, noun, subject, isNew, children, ...form }: Props<Answer>) {
  const changes = edit.changes.map((change) => (isNew ? `${change.label}: ${change.to}` : changeWords(change)));
  const theirs = edit.overwritten.map(changeWords);
  return (
    <DecisionForm
      {...form}
      draft={edit}
      action={isNew ? `Create ${noun}` : "Save changes"}
      ready={isNew || changes.length > 0}
      label={() => sentences(`${isNew ? "Create" : "Change"} the ${noun} ${subject}`, ...changes)}
    >
      {children}
      {!isNew && changes.length > 0 && (
        <div class="preview">
          <p class="faint">Saving will change</p>
          {changes.map((words) => (
            <strong key={words}>{words}</strong>
          ))}
        </div>
      )}
      {theirs.length > 0 && (
        <Confirmation>{sentences("Replace what someone else has changed meanwhile", ...theirs)}</Confirmation>
      )}
    </DecisionForm>
  );
}
