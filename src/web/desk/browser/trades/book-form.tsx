import type { Side, Trade } from "../../../../client/index.ts";
import { Preview } from "../quotes/preview.tsx";
import { useDirectory } from "../state/directory.ts";
import { useDraft } from "../state/draft.ts";
import { go } from "../state/route.ts";
import { DESK_SIDE, dealWords } from "../text/deal.ts";
import { isolated, sentences } from "../text/format.ts";
import { asTyped, numberOf } from "../text/numbers.ts";
import { Choice, CounterpartyField, TextField } from "../ui/fields.tsx";
import { InstrumentFields, instrumentOf } from "../ui/instrument-fields.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { Corrections } from "./corrections.tsx";
import { reasonWords } from "./forms.tsx";
import { OverridableForm } from "./overridable-form.tsx";

const SIDES = [
  ["sell", DESK_SIDE.sell],
  ["buy", DESK_SIDE.buy],
] as const;

/** A correction starts from its trade, but for the quantity: left as it was, that would book the whole trade twice. */
const defaultsFor = (corrected: Trade | undefined) => ({
  counterpartyId: corrected?.counterpartyId ?? "",
  instrument: corrected?.instrument ?? "",
  currency: corrected?.currency ?? "",
  side: corrected?.side ?? ("buy" as Side),
  quantity: "",
  price: corrected ? asTyped(corrected.price) : "",
  reference: corrected?.deskReference ?? "",
  reason: "",
});

/** Books a deal that was made elsewhere, or with `trade` a correction of that trade, which may have `corrections` already. */
export function BookForm({ trade: corrected, corrections = [] }: { trade?: Trade; corrections?: Trade[] }) {
  const { isRead, nameOf } = useDirectory();
  const draft = useDraft(corrected ? `correct ${corrected.id}` : "book", defaultsFor(corrected));
  const { values, bind } = draft;
  const { counterpartyId, side, reason } = values;
  const { instrument, currency } = instrumentOf(values);
  const [quantity = "", price = ""] = [numberOf(values.quantity), numberOf(values.price)];
  const terms = { counterpartyId, instrument, currency, side, quantity, price };
  const deal = dealWords(terms, nameOf(counterpartyId));
  const deskReference = values.reference.trim() || null;
  const action = corrected ? "Book correction" : "Book trade";

  return (
    <OverridableForm
      draft={draft}
      action={action}
      ready={isRead}
      deal={deal}
      label={() =>
        sentences(
          `${action}: ${deal}`,
          corrected && `It corrects the trade ${corrected.id}`,
          deskReference && `Reference ${isolated(deskReference)}`,
          reasonWords(reason),
        )
      }
      send={(override) => (client, options) =>
        client.bookTrade({ ...terms, reason, deskReference, corrects: corrected?.id ?? null, override }, options)
      }
      onDone={({ id }) => go("trades", id)}
      onClose={() => (corrected ? go("trades", corrected.id) : go("trades"))}
    >
      {corrected ? (
        <p class="faint">
          A correction is a further trade, and this one stays as it is. Give the difference: to take some back, choose
          the other side.
        </p>
      ) : (
        <CounterpartyField none="Choose…" required {...bind("counterpartyId")} />
      )}
      <InstrumentFields values={values} set={draft.set} />
      <Choice label="Side" options={SIDES} {...bind("side")} />
      <div class="row">
        <NumberField label="Quantity" required {...bind("quantity")} />
        <NumberField label="Price" required {...bind("price")} />
      </div>
      <TextField label="Reason" required shared {...bind("reason")} />
      <TextField label="Reference" shared {...bind("reference")} />
      <Preview
        counterpartyId={counterpartyId}
        instrument={instrument}
        currency={currency}
        legs={Object.values(terms).every(Boolean) ? [terms] : []}
        offer="It is booked at once, and is unconfirmed until the counterparty agrees."
      />
      <Corrections corrections={corrections} />
    </OverridableForm>
  );
}
