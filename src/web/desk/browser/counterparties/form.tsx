import type { Counterparty, CounterpartyChanges } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { isolated } from "../text/format.ts";
import { requireNumber } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { EMPTY_LINE, type Line, Lines } from "../ui/lines.tsx";

/** Creates a counterparty, or changes the one that it is given. */
export function CounterpartyForm({ counterparty }: { counterparty?: Counterparty }) {
  const { counterparties } = useDirectory();
  const limits = counterparty?.creditLimits;
  const basis = limits
    ? Object.entries(limits)
        .map((limit) => limit.join(" "))
        .join(", ")
    : "no limit";
  const draft = useDraft(
    counterparty ? `counterparty ${counterparty.id}` : "new counterparty",
    {
      id: counterparty?.id ?? "",
      name: counterparty?.name ?? "",
      unlimited: limits === null,
      lines: limits ? Object.entries(limits).map(([name, amount]) => ({ name, amount })) : [EMPTY_LINE],
      basis,
    },
    ["basis"],
  );
  const { values, edits, bind } = draft;
  const id = values.id.trim();

  function changes(): CounterpartyChanges {
    // The API's PUT would change the one that has the id.
    if (!counterparty && counterparties.some((other) => other.id === id)) {
      throw new Error(`There is already a counterparty with the id ${id}.`);
    }
    const setsLimits = !counterparty || "lines" in edits || "unlimited" in edits;
    // The limits are replaced whole, which would undo a change that came while somebody was typing.
    if (setsLimits && values.basis !== basis) {
      draft.set({ basis });
      throw new Error(`Its limits have meanwhile been changed to: ${basis || "none"}. Save again to replace those.`);
    }
    return {
      ...("name" in edits && { name: values.name.trim() }),
      ...(setsLimits && { creditLimits: values.unlimited ? "unlimited" : limitsOf(values.lines) }),
    };
  }

  return (
    <DecisionForm
      draft={draft}
      action={counterparty ? "Save changes" : "Create counterparty"}
      ready={!counterparty || Object.keys(edits).length > 0}
      label={() => `${counterparty ? "Change" : "Create"} the counterparty ${isolated(values.name)}`}
      send={(client, options) => client.putCounterparty(id, changes(), options)}
      onDone={({ id }) => go("counterparties", "edit", id)}
      onClose={() => go("counterparties")}
    >
      <TextField label="Name" required {...bind("name")} />
      {!counterparty && (
        <TextField label="Id" required placeholder="Such as acme. It cannot be changed." {...bind("id")} />
      )}
      <h3>Credit limits</h3>
      <Checkbox label="No limit, in any currency" {...bind("unlimited")} />
      {!values.unlimited && <Lines nameLabel="Currency" amountLabel="Limit" {...bind("lines")} />}
      {!values.unlimited && <p class="faint">It has no credit in a currency that is not listed.</p>}
    </DecisionForm>
  );
}

function limitsOf(lines: Line[]): Record<string, string> {
  const limits = lines.map(({ name, amount }) => [name.trim().toUpperCase(), requireNumber(amount)] as const);
  if (new Map(limits).size < limits.length) throw new Error("A currency is listed twice.");
  return Object.fromEntries(limits);
}
