import type { CallOptions, Firmquote, Trade } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { MAX_PAGE } from "../state/list.ts";
import { take, useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dealWords, paymentWords } from "../text/deal.ts";
import { amount, capitalised } from "../text/format.ts";
import { paymentOf } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { DownloadButton } from "../ui/download-button.tsx";
import { Notice } from "../ui/notice.tsx";
import { Facts, Moment, Status } from "../ui/parts.tsx";
import { BookForm } from "./book-form.tsx";
import { Corrections } from "./corrections.tsx";
import { AllocateForm, AmendForm, CancelForm, SettleForm } from "./forms.tsx";
import { readVersions, Versions } from "./versions.tsx";

const FORMS = { amend: AmendForm, allocate: AllocateForm, settle: SettleForm, cancel: CancelForm, correct: BookForm };

function actionsOn({ status, agreement }: Trade): (keyof typeof FORMS)[] {
  if (status !== "booked") return ["correct"];
  return ["amend", "allocate", ...(agreement === "disputed" ? [] : (["settle"] as const)), "cancel", "correct"];
}

const VIA: Record<Trade["via"], string> = {
  api: "Accepted through the API",
  link: "Accepted from a link",
  relay: "Accepted through a relay",
  order: "A matched order",
  desk: "Booked by the desk",
};

/** One read, so that the correction form is never shown without the corrections that exist. */
async function readHistory(client: Firmquote, id: string, options: CallOptions) {
  const [versions, corrections] = await Promise.all([
    readVersions(client, id, options),
    take(Infinity, client.listTrades({ corrects: id, order: "desc", limit: MAX_PAGE }, options)),
  ]);
  return { versions, corrections };
}

export function TradePanel({ id, action }: { id: string; action: string | undefined }) {
  const session = useSession();
  const live = useLive({ inputs: id, on: ["trade"], read: (client, options) => readHistory(client, id, options) });
  const { versions = [], corrections = [] } = live.data ?? {};
  const trade = versions[versions.length - 1];
  const actions = trade && session.can("trades") ? actionsOn(trade) : [];
  const chosen = actions.find((name) => name === action);
  const Form = chosen && FORMS[chosen];
  return (
    <Card title="Trade" live={live} tools={trade && <SaveReceipt trade={trade} />} onClose={() => go("trades")}>
      {trade && <Summary trade={trade} />}
      {actions.length > 0 && (
        <div class="buttons">
          {actions.map((name) => (
            <a key={name} class="button" href={hrefOf("trades", id, name)} aria-current={name === action}>
              {capitalised(name)}
            </a>
          ))}
        </div>
      )}
      {trade && Form && <Form trade={trade} corrections={corrections} />}
      {chosen !== "correct" && <Corrections corrections={corrections} />}
      {trade && <Versions versions={versions} />}
    </Card>
  );
}

/** The file has the keys that check the receipt, and so is also a JWK set. */
function SaveReceipt({ trade: { id, version } }: { trade: Trade }) {
  const { client } = useSession();
  async function make({ signal }: CallOptions) {
    const receipt = await client.getReceipt(id, { version, signal });
    // Afterwards, since the first receipt makes the key.
    const { keys } = await client.getReceiptKeys({ signal });
    const file = new Blob([JSON.stringify({ receipt, keys })], { type: "application/json" });
    return { file, name: `receipt-${id}-v${version}.json` };
  }
  return <DownloadButton make={make}>Save receipt</DownloadButton>;
}

function Summary({ trade }: { trade: Trade }) {
  const name = useDirectory().nameOf(trade.counterpartyId);
  const { agreement = "agreed", agreementReason, lastAgreed } = trade;
  const allocations = trade.allocations.map(({ account, quantity }, i) => (
    <div key={i}>
      {amount(quantity)} to <bdi>{account}</bdi>
    </div>
  ));
  const facts = {
    Status: <Status status={trade.status} />,
    Agreement: <Status status={agreement} />,
    "Last agreed": lastAgreed && `${amount(lastAgreed.quantity)} at ${amount(lastAgreed.price)}`,
    Booked: <Moment time={trade.bookedAt} />,
    How: trade.quoteId ? <a href={hrefOf("quotes", trade.quoteId)}>{VIA[trade.via]}</a> : VIA[trade.via],
    Corrects: trade.corrects && <a href={hrefOf("trades", trade.corrects)}>See that trade</a>,
    "Our reference": trade.deskReference,
    "Their reference": trade.counterpartyReference,
    Settlement: trade.settlementId && <a href={hrefOf("close", trade.settlementId)}>See the settlement</a>,
    Allocations: allocations.length > 0 && allocations,
    Id: <code>{trade.id}</code>,
  };
  return (
    <>
      <p class="lead">
        <strong>{dealWords(trade, name)}</strong>
        <span class="faint">{paymentWords(paymentOf(trade), trade.currency, name)}</span>
      </p>
      {agreement === "disputed" && (
        <Notice tone="bad" title="The counterparty disputes this.">
          {agreementReason ? <q dir="auto">{agreementReason}</q> : "It gave no reason."}
          {trade.status === "booked" && " It cannot be settled until they agree to it, or you amend it."}
        </Notice>
      )}
      <Facts facts={facts} />
    </>
  );
}
