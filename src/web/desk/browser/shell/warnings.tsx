import type { Halt } from "../../../../client/index.ts";
import { UnfinishedImport } from "../import/unfinished.tsx";
import { useCell } from "../state/cell.ts";
import { useDirectory } from "../state/directory.ts";
import { MAX_ROWS } from "../state/list.ts";
import type { Pulse } from "../state/pulse.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { capitalised, counted, isolated, moment } from "../text/format.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Notice } from "../ui/notice.tsx";
import { Outcome } from "../ui/outcome.tsx";
import { Name } from "../ui/parts.tsx";
import { Disputes } from "./disputes.tsx";
import { scopeWords } from "./halt-panel.tsx";
import { Rejections } from "./rejections.tsx";

/** What the desk must know, whichever screen it is on. */
export function Warnings({ pulse: { connection, halts, alarms, undecided } }: { pulse: Pulse }) {
  const { decisions } = useSession();
  const shown = useCell(decisions.shown);
  const unattended = [...useCell(decisions.byForm)].filter(([form]) => !shown.includes(form));
  const [oldest] = undecided;
  return (
    <div class="warnings">
      {connection === "lost" && (
        <Notice tone="bad" title="The connection is lost.">
          What you see is out of date, and quotes may still be trading. Reconnecting…
        </Notice>
      )}
      {unattended.map(([form, decision]) => (
        <Outcome key={form} form={form} decision={decision} standalone />
      ))}
      {halts.map((halt) => (
        <HaltNotice key={halt.id} halt={halt} />
      ))}
      {alarms.map(({ name, since, detail, action, counterpartyIds }) => (
        <Notice key={name} tone="bad" title={`Alarm since ${moment(since)}: ${name.replaceAll("_", " ")}.`}>
          {capitalised(detail)} {action}
          {counterpartyIds?.map((id, i) => (
            <span key={id}>
              {i === 0 ? " Open " : ", "}
              <a href={hrefOf("counterparties", "edit", id)}>
                <Name id={id} />
              </a>
            </span>
          ))}
        </Notice>
      ))}
      {oldest && (
        <Notice
          tone="doubtful"
          title={`${undecided.length === MAX_ROWS ? "At least " : ""}${counted(undecided.length, "undecided accept")}.`}
        >
          The oldest came at {moment(oldest.receivedAt)}. Each may yet trade, whatever is cancelled or halted now.
        </Notice>
      )}
      <Rejections />
      <Disputes />
      <UnfinishedImport />
    </div>
  );
}

function HaltNotice({ halt }: { halt: Halt }) {
  const scope = scopeWords(halt, useDirectory());
  const notes = [
    halt.reason && isolated(halt.reason),
    halt.cancelled !== null && `${counted(halt.cancelled, "quote")} cancelled`,
    halt.acceptedFirst && `${halt.acceptedFirst} accepted before the halt`,
  ];
  const lift = useSession().can("admin") && (
    <ActionButton
      form={`lift ${halt.id}`}
      label={`Lift the halt of ${scope}`}
      send={(client, options) => client.liftHalt(halt.id, options)}
    >
      Lift halt
    </ActionButton>
  );
  return (
    <Notice tone="bad" title={`Halted since ${moment(halt.createdAt)}: ${scope}.`} actions={lift}>
      {notes.filter(Boolean).join(" · ")}
    </Notice>
  );
}
