import type { Trade } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { useLive } from "../state/live.ts";
import { go, hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import { dealWords, paymentWords } from "../text/deal.ts";
import { amount, capitalised } from "../text/format.ts";
import { paymentOf } from "../text/numbers.ts";
import { Card } from "../ui/card.tsx";
import { Facts, Moment, Status } from "../ui/parts.tsx";
import { AllocateForm, AmendForm, CancelForm, SettleForm } from "./forms.tsx";
import { readVersions, Versions } from "./versions.tsx";

const FORMS = Object.entries({ amend: AmendForm, allocate: AllocateForm, settle: SettleForm, cancel: CancelForm });

const VIA: Record<Trade["via"], string> = {
  api: "Accepted through the API",
  link: "Accepted from a link",
  relay: "Accepted through a relay",
  order: "A matched order",
  desk: "Booked by the desk",
};

export function TradePanel({ id, action }: { id: string; action: string | undefined }) {
  const session = useSession();
  const live = useLive({ inputs: id, on: ["trade"], read: (client, options) => readVersions(client, id, options) });
  const trade = live.data?.[live.data.length - 1];
  const canChange = session.can("trades") && trade?.status === "booked";
  const [, Form] = FORMS.find(([name]) => name === action) ?? [];
  return (
    <Card title="Trade" live={live} onClose={() => go("trades")}>
      {trade && <Summary trade={trade} />}
      {canChange && (
        <div class="buttons">
          {FORMS.map(([name]) => (
            <a key={name} class="button" href={hrefOf("trades", id, name)} aria-current={name === action}>
              {capitalised(name)}
            </a>
          ))}
        </div>
      )}
      {canChange && Form && <Form trade={trade} />}
      {live.data && <Versions versions={live.data} />}
    </Card>
  );
}

function Summary({ trade }: { trade: Trade }) {
  const name = useDirectory().nameOf(trade.counterpartyId);
  const allocations = trade.allocations.map(({ account, quantity }, i) => (
    <div key={i}>
      {amount(quantity)} to <bdi>{account}</bdi>
    </div>
  ));
  const facts = {
    Status: <Status status={trade.status} />,
    Booked: <Moment time={trade.bookedAt} />,
    How: trade.quoteId ? <a href={hrefOf("quotes", trade.quoteId)}>{VIA[trade.via]}</a> : VIA[trade.via],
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
      <Facts facts={facts} />
    </>
  );
}
