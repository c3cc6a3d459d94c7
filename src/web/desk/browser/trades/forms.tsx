import type { Trade } from "../../../../client/index.ts";
import type { Binding } from "../state/draft.ts";
import { dealWords, paymentWords, settlementWords } from "../text/deal.ts";
import { amount, isolated } from "../text/format.ts";
import { asTyped, difference, numberOf, paymentOf, requireNumber, size, sum } from "../text/numbers.ts";
import { DecisionForm } from "../ui/decision-form.tsx";
import { TextField } from "../ui/fields.tsx";
import { type Line, Lines } from "../ui/lines.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { useTradeChange } from "./change.ts";
import { OverridableForm } from "./overridable-form.tsx";

const linesOf = ({ allocations }: Trade): Line[] =>
  allocations.map(({ account, quantity }) => ({ name: account, amount: asTyped(quantity) }));

const allocationsOf = (lines: Line[]) =>
  lines.map(({ name, amount }) => ({ account: name.trim(), quantity: requireNumber(amount) }));

const allocationWords = (lines: Line[]) =>
  allocationsOf(lines)
    .map(({ account, quantity }) => `${amount(quantity)} to ${isolated(account)}`)
    .join(", ") || "To no account";

export const reasonWords = (reason: string) => `Reason: ${isolated(reason)}`;

export function AmendForm({ trade }: { trade: Trade }) {
  const initial = { quantity: "", price: "", reason: "", lines: linesOf(trade) };
  const { draft, name, version, form } = useTradeChange("Amend", trade, initial);
  const { reason, lines } = draft.values;
  const [quantity, price] = [numberOf(draft.values.quantity), numberOf(draft.values.price)];
  const changes = { ...(quantity && { quantity }), ...(price && { price }) };
  const after = { ...trade, ...changes };
  const reallocates = trade.allocations.length > 0 && after.quantity !== trade.quantity;
  const amendment = () => ({ version, reason, ...changes, ...(reallocates && { allocations: allocationsOf(lines) }) });

  return (
    <OverridableForm
      {...form}
      deal={dealWords(after, name)}
      ready={Boolean(quantity || price)}
      label={() =>
        form.label(
          `It becomes ${amount(after.quantity)} at ${amount(after.price)}`,
          reallocates ? allocationWords(lines) : "",
          reasonWords(reason),
        )
      }
      send={(override) => (client, options) => client.amendTrade(trade.id, { ...amendment(), override }, options)}
    >
      <div class="row">
        <NumberField label="New quantity" placeholder="Unchanged" {...draft.bind("quantity")} />
        <NumberField label="New price" placeholder="Unchanged" {...draft.bind("price")} />
      </div>
      {reallocates && <Allocations quantity={after.quantity} {...draft.bind("lines")} />}
      <TextField label="Reason" required shared {...draft.bind("reason")} />
      <div class="preview">
        <p>
          {dealWords(after, name)}
          <strong>{paymentWords(paymentOf(after), after.currency, name)}</strong>
        </p>
      </div>
    </OverridableForm>
  );
}

export function AllocateForm({ trade }: { trade: Trade }) {
  const lines = trade.allocations.length > 0 ? linesOf(trade) : [{ name: "", amount: asTyped(trade.quantity) }];
  const { draft, version, form } = useTradeChange("Allocate", trade, { lines });
  const split = () => ({ version, allocations: allocationsOf(draft.values.lines) });
  return (
    <DecisionForm
      {...form}
      label={() => form.label(allocationWords(draft.values.lines))}
      send={(client, options) => client.allocateTrade(trade.id, split(), options)}
    >
      <Allocations quantity={trade.quantity} {...draft.bind("lines")} />
    </DecisionForm>
  );
}

function Allocations({ quantity, ...lines }: Binding<Line[]> & { quantity: string }) {
  const left = difference(quantity, sum(lines.value.map((line) => numberOf(line.amount) ?? "0")));
  const words = `${amount(size(left))} ${left.startsWith("-") ? "too many are allocated" : "are left to allocate"}.`;
  return (
    <>
      <Lines nameLabel="Account" amountLabel="Quantity" {...lines} />
      <p class={left === "0" ? "faint" : "warning"}>
        {left === "0" ? `All ${amount(quantity)} are allocated.` : words}
      </p>
      <p class="faint">The counterparty sees the accounts and their quantities.</p>
    </>
  );
}

export function SettleForm({ trade }: { trade: Trade }) {
  const { name, version, form } = useTradeChange("Settle", trade, {});
  return (
    <DecisionForm {...form} send={(client, options) => client.settleTrade(trade.id, { version, ...options })}>
      <div class="preview">
        <strong>{settlementWords(paymentOf(trade), trade.currency, name)}</strong>
        <p class="faint">Settling records that this was paid, and frees its credit. It cannot be undone.</p>
      </div>
    </DecisionForm>
  );
}

export function CancelForm({ trade }: { trade: Trade }) {
  const { draft, version, form } = useTradeChange("Cancel", trade, { reason: "" });
  return (
    <DecisionForm
      {...form}
      danger
      label={() => form.label(reasonWords(draft.values.reason))}
      send={(client, options) => client.cancelTrade(trade.id, { ...draft.values, version }, options)}
    >
      <TextField label="Reason" required shared {...draft.bind("reason")} />
      <p class="faint">Cancelling takes the trade out of the position and the balance. It cannot be undone.</p>
    </DecisionForm>
  );
}
