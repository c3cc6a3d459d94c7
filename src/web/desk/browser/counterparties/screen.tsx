import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Counterparty } from "../../../../client/index.ts";
import { ImportScreen } from "../import/screen.tsx";
import { MAX_LISTED } from "../state/directory.ts";
import { take, useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { money } from "../text/format.ts";
import { Card } from "../ui/card.tsx";
import { Checkbox } from "../ui/fields.tsx";
import { Finder, useMatching } from "../ui/finder.tsx";
import { Status, Text, Usage } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { LastCall, refusalsOf, useActivities } from "./activity.tsx";
import { CounterpartyForm } from "./form.tsx";
import { CounterpartyPanel } from "./panel.tsx";

/** One line for each currency in which it has a limit, or uses credit. */
function perCurrency(cell: (counterparty: Counterparty, currency: string) => ComponentChildren) {
  return (counterparty: Counterparty) => {
    const { creditLimits, exposure, reserved } = counterparty;
    const currencies = Object.keys({ ...creditLimits, ...exposure, ...reserved }).sort();
    return currencies.map((currency) => <div key={currency}>{cell(counterparty, currency)}</div>);
  };
}

const inEach = (field: "creditLimits" | "exposure" | "reserved" | "available") =>
  perCurrency((counterparty, currency) => money(counterparty[field]?.[currency] ?? "0", currency));

const usage = perCurrency(({ creditLimits, exposure, reserved }, currency) => (
  <Usage
    used={exposure[currency] ?? "0"}
    reserved={reserved[currency] ?? "0"}
    limit={creditLimits?.[currency] ?? "0"}
  />
));

function limits(counterparty: Counterparty) {
  if (!counterparty.creditLimits) return "No limit";
  const lines = inEach("creditLimits")(counterparty);
  return lines.length > 0 ? lines : "No credit";
}

const COLUMNS: Column<Counterparty>[] = [
  {
    head: "Name",
    kind: "name",
    cell: ({ id, name }) => (
      <a href={hrefOf("counterparties", "edit", id)}>
        <Text>{name}</Text>
      </a>
    ),
  },
  { head: "Id", kind: "minor name", cell: ({ id }) => <Text>{id}</Text> },
  { head: "Status", cell: ({ suspended }) => <Status status={suspended ? "suspended" : "active"} /> },
  { head: "Credit limit", kind: "number", cell: limits },
  { head: "Used", kind: "number", cell: inEach("exposure") },
  { head: "Reserved", kind: "number", cell: inEach("reserved") },
  { head: "Free", kind: "number", cell: (it) => (it.available ? inEach("available")(it) : "No limit") },
  { head: "Share taken", kind: "minor", cell: (it) => it.creditLimits && usage(it) },
];

/** #counterparties, #counterparties/new, #counterparties/import and #counterparties/edit/ID. */
export function CounterpartiesScreen({ path }: { path: string[] }) {
  return useSession().can("admin") && path[0] === "import" ? <ImportScreen /> : <Listing path={path} />;
}

function Listing({ path: [action, id] }: { path: string[] }) {
  const canEdit = useSession().can("admin");
  const [sought, setSought] = useState("");
  const live = useLive({
    on: ["counterparty", "trade", "quote", "accept"],
    read: (client, options) => take(MAX_LISTED, client.listCounterparties({ limit: 1000 }, options)),
  });
  const activities = useActivities();
  const [onlyRefused, setOnlyRefused] = useState(false);
  const listed = onlyRefused ? live.data?.filter(({ id }) => refusalsOf(activities.get(id)) > 0) : live.data;
  const lastCall: Column<Counterparty> = {
    head: "Last call",
    kind: "number",
    cell: ({ id }) => <LastCall activity={activities.get(id)} />,
  };
  const nobody = onlyRefused ? "None had a call refused in the last day." : "There is no counterparty yet.";
  const found = useMatching(listed, sought, ({ id, name, contact }) => `${id} ${name} ${contact ?? ""}`);
  const selected = live.data?.find((counterparty) => counterparty.id === id);
  const tools = (
    <>
      <Finder label="Find a counterparty" value={sought} onChange={setSought} />
      <Checkbox label="Only with refusals" value={onlyRefused} onChange={setOnlyRefused} />
      {canEdit && (
        <a class="button small" href={hrefOf("counterparties", "import")}>
          Import a spreadsheet
        </a>
      )}
      {canEdit && (
        <a class="button small primary" href={hrefOf("counterparties", "new")}>
          New counterparty
        </a>
      )}
    </>
  );

  return (
    <div class="columns">
      <Card title="Counterparties" live={live} tools={tools}>
        <Table
          label="Counterparties"
          columns={[...COLUMNS, lastCall]}
          {...found}
          keyOf={({ id }) => id}
          selected={id}
          empty={sought ? "No counterparty has that in its name, id or contact." : nobody}
        />
      </Card>
      {canEdit && action === "new" && (
        <Card title="New counterparty" onClose={() => go("counterparties")}>
          <CounterpartyForm />
        </Card>
      )}
      {selected && <CounterpartyPanel key={id} counterparty={selected} />}
    </div>
  );
}
