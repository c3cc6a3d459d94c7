import { changeWords } from "../text/changes.ts";
import { money } from "../text/format.ts";
import { useMatching } from "../ui/finder.tsx";
import { Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import type { Step } from "./plan.ts";

const WHO: Column<Step>[] = [
  { head: "Row", cell: ({ row }) => row + 1 },
  { head: "Id", kind: "name", cell: ({ id }) => <Text>{id}</Text> },
  { head: "Name", kind: "name", cell: ({ name }) => <Text>{name}</Text> },
];

const CONTACT: Column<Step> = { head: "Contact", kind: "name", cell: ({ contact }) => <Text>{contact}</Text> };

const lines = (texts: string[]) => texts.map((text) => <div key={text}>{text}</div>);

function limits({ creditLimits }: Step) {
  if (!creditLimits) return "No limit";
  const sums = Object.entries(creditLimits).map(([currency, limit]) => money(limit, currency));
  return sums.length > 0 ? lines(sums) : "No credit";
}

/** What an import will do. Changes come first, since those are what can undo somebody's work. */
export function StepTables({ steps }: { steps: Step[] }) {
  return (
    <>
      <StepTable
        title="To change"
        steps={steps.filter(({ isNew, put }) => !isNew && put)}
        columns={[
          { head: "From version", cell: ({ put }) => put?.version },
          { head: "Changes", kind: "name", cell: ({ changes }) => lines(changes.map(changeWords)) },
        ]}
      />
      <StepTable
        title="Have a link already"
        steps={steps.filter(({ link }) => link !== "none")}
        columns={[
          CONTACT,
          {
            head: "Link",
            cell: ({ link }) => (link === "unopened" ? "Imported, and unopened" : "Left out of the file"),
          },
        ]}
      />
      <StepTable
        title="To create"
        steps={steps.filter(({ isNew }) => isNew)}
        columns={[CONTACT, { head: "Credit limit", kind: "number", cell: limits }]}
      />
    </>
  );
}

export function StepTable({
  title,
  steps,
  columns = [CONTACT],
}: {
  title: string;
  steps: Step[];
  columns?: Column<Step>[];
}) {
  const shown = useMatching(steps, "", ({ id }) => id);
  if (steps.length === 0) return null;
  return (
    <>
      <h3>
        {title} ({steps.length})
      </h3>
      <Table label={title} columns={[...WHO, ...columns]} {...shown} keyOf={({ id }) => id} empty="" />
    </>
  );
}
