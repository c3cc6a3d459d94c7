import type { Counterparty, CounterpartyChanges } from "../../../../client/index.ts";
import { useEdit } from "../state/edit.ts";
import { go } from "../state/route.ts";
import type { Description } from "../text/changes.ts";
import { isolated } from "../text/format.ts";
import { asTyped, requireNumber, typedWords } from "../text/numbers.ts";
import { EditForm } from "../ui/edit-form.tsx";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { EMPTY_LINE, type Line, LineFields, Lines } from "../ui/lines.tsx";
import { FillLimitFields, fillLimitAsTyped, fillLimitOf, fillLimitWords, type TypedFillLimit } from "./fill-limit.tsx";

/** Each stored limit is a field of its own, so that one which is not edited follows a colleague. Null removes it. */
type Values = { id: string; name: string; contact: string; unlimited: boolean; added: Line[] } & TypedFillLimit &
  Record<`limit ${string}`, string | null>;

const LABELS = { nameLabel: "Currency", amountLabel: "Limit" };

/** Creates a counterparty, or changes the one that it is given. */
export function CounterpartyForm({ counterparty }: { counterparty?: Counterparty }) {
  const formName = counterparty ? `counterparty ${counterparty.id}` : "new counterparty";
  const edit = useEdit(formName, valuesOf(counterparty), describe);
  const { values, bind } = edit;
  const stored = storedLines(values);

  const changes = (): CounterpartyChanges => ({
    version: counterparty?.version ?? 0,
    name: values.name.trim(),
    contact: values.contact.trim() || null,
    creditLimits: values.unlimited ? "unlimited" : limitsOf([...stored, ...values.added]),
    fillLimit: fillLimitOf(values),
  });

  return (
    <EditForm
      edit={edit}
      noun="counterparty"
      subject={isolated(counterparty?.name ?? values.id.trim())}
      isNew={!counterparty}
      send={(client, options) => client.putCounterparty(values.id.trim(), changes(), options)}
      onDone={({ id }) => go("counterparties", "edit", id)}
      onClose={() => go("counterparties")}
    >
      <TextField label="Name" required shared {...bind("name")} />
      {!counterparty && (
        <TextField label="Id" required shared placeholder="Such as acme. It cannot be changed." {...bind("id")} />
      )}
      <TextField label="Contact" confidential placeholder="A phone number or an address" {...bind("contact")} />
      <h3>Credit limits</h3>
      <Checkbox label="No limit, in any currency" {...bind("unlimited")} />
      {!values.unlimited && (
        <>
          {stored.map((line, i) => (
            <LineFields
              key={line.name}
              {...LABELS}
              number={i + 1}
              hasFixedName
              value={line}
              onChange={({ amount }) => edit.set({ [`limit ${line.name}`]: amount })}
              onRemove={() => edit.set({ [`limit ${line.name}`]: null })}
            />
          ))}
          <Lines {...LABELS} after={stored.length} {...bind("added")} />
          <p class="faint">It has no credit in a currency that is not listed. It can read its limits.</p>
        </>
      )}
      <FillLimitFields values={values} bind={bind} />
    </EditForm>
  );
}

function valuesOf(counterparty: Counterparty | undefined): Values {
  const { id = "", name = "", contact, creditLimits, fillLimit } = counterparty ?? {};
  const limits = Object.entries(creditLimits ?? {}).map(([currency, limit]) => [`limit ${currency}`, asTyped(limit)]);
  const added = creditLimits ? [] : [EMPTY_LINE];
  return {
    id,
    name,
    contact: contact ?? "",
    unlimited: creditLimits === null,
    added,
    ...fillLimitAsTyped(fillLimit),
    ...Object.fromEntries(limits),
  };
}

const storedLines = (values: Values): Line[] =>
  Object.entries(values).flatMap(([field, amount]) =>
    field.startsWith("limit ") && typeof amount === "string" ? { name: field.slice("limit ".length), amount } : [],
  );

const currencyOf = ({ name }: Line) => name.trim().toUpperCase();

function describe(values: Values): Description {
  const lines = values.unlimited ? [] : [...storedLines(values), ...values.added].filter(currencyOf);
  return {
    Name: isolated(values.name.trim()),
    Contact: isolated(values.contact.trim()) || undefined,
    Credit: values.unlimited ? "unlimited" : "limited",
    ...Object.fromEntries(lines.map((line) => [`${currencyOf(line)} limit`, typedWords(line.amount)])),
    "Fill limit": fillLimitWords(values),
  };
}

function limitsOf(lines: Line[]): Record<string, string> {
  const limits = lines.map((line) => [currencyOf(line), requireNumber(line.amount)] as const);
  if (new Map(limits).size < limits.length) throw new Error("A currency is listed twice.");
  return Object.fromEntries(limits);
}
