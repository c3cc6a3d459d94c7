import type { Counterparty, NewKey, Scope } from "../../../../client/index.ts";
import { useDraft } from "../state/draft.ts";
import { boundary, isolated } from "../text/format.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { Checkbox, Choice, TextField } from "../ui/fields.tsx";
import { TimeField, timeOf } from "../ui/time-field.tsx";
import { NEW_KEY } from "./secret.tsx";

const ROLES = [
  ["desk", "Desk"],
  ["ops", "Ops, which only reads"],
] as const;

const SCOPES: Record<NewKey["role"], [Scope, string][]> = {
  desk: [
    ["quote", "Quote, match orders and halt"],
    ["links", "Make accept links"],
    ["trades", "Change and settle trades"],
    ["admin", "Set limits, make keys and lift halts"],
  ],
  counterparty: [["manage", "May make keys and webhooks of its own"]],
  ops: [],
};

/** Makes a key for a counterparty, or without one for the desk or ops. */
export function KeyForm({ counterparty }: { counterparty?: Counterparty }) {
  const draft = useDraft(`${NEW_KEY} ${counterparty?.id ?? ""}`, {
    role: "desk" as "desk" | "ops",
    label: "",
    expires: "",
    ...{ quote: true, links: true, trades: true, admin: false, manage: false },
  });
  const { values, bind } = draft;
  const role = counterparty ? "counterparty" : values.role;
  const expiry = timeOf(values.expires);
  const key: NewKey = {
    role,
    label: values.label.trim(),
    scopes: SCOPES[role].map(([scope]) => scope).filter((scope) => values[scope]),
    ...(expiry && { expiresAt: expiry.toISOString() }),
    ...(counterparty && { counterpartyId: counterparty.id }),
  };

  return (
    <DecisionForm
      draft={draft}
      action="Create key"
      ready={expiry !== null}
      label={() =>
        `Create the ${role} key ${isolated(values.label)}${counterparty ? ` for ${isolated(counterparty.name)}` : ""}. Scopes: ${key.scopes?.join(", ") || "none"}${expiry ? `. It expires on ${boundary(expiry)}` : ""}`
      }
      send={(client, options) => client.createKey(key, options)}
    >
      {!counterparty && <Choice label="Role" options={ROLES} {...bind("role")} />}
      <TextField
        label="Label of a new key"
        required
        shared={role === "counterparty"}
        placeholder="Who or what will use it"
        {...bind("label")}
      />
      <TimeField label="Expires, if ever" {...bind("expires")} />
      {SCOPES[role].map(([scope, label]) => (
        <Checkbox key={scope} label={label} {...bind(scope)} />
      ))}
    </DecisionForm>
  );
}
