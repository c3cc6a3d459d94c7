import type { Price, Quote } from "../../../../client/index.ts";
import { lifeOf } from "../quotes/pricing.ts";
import { useDirectory } from "../state/directory.ts";
import type { Live } from "../state/live.ts";
import { hrefOf } from "../state/route.ts";
import { useSession } from "../state/session.ts";
import type { Tick } from "../state/ticks.ts";
import { amount, counted, isolated } from "../text/format.ts";
import { problemWords } from "../text/refusals.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Card } from "../ui/card.tsx";
import { Countdown } from "../ui/countdown.tsx";
import { useMatching } from "../ui/finder.tsx";
import { Moment, Name, Status, Text } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { MAX_NAMED, namesWords } from "./audience.tsx";
import { groupBy, nameOfPrice, type Standing } from "./standing.ts";
import { priceOf, quotesOf } from "./terms.ts";

const INSTRUMENT: Column<Price> = {
  head: "Instrument",
  kind: "name",
  cell: ({ instrument }) => <Text>{instrument}</Text>,
};

const USED_UP: Column<Price>[] = [
  { head: "Counterparty", kind: "name", cell: ({ counterpartyId }) => <Name id={counterpartyId} /> },
  INSTRUMENT,
  { head: "Bid", cell: ({ bid }) => <UsedSide quote={bid} /> },
  { head: "Offer", cell: ({ offer }) => <UsedSide quote={offer} /> },
  {
    head: "Time left",
    kind: "number",
    cell: ({ bid, offer }) => <Countdown until={(bid ?? offer)?.expiresAt ?? ""} />,
  },
  {
    head: "Actions",
    kind: "actions",
    cell: (price) => (
      <PostAgain form={`post again ${nameOfPrice(price)}`} prices={[price]}>
        Post again
      </PostAgain>
    ),
  },
];

export function UsedUpCard({ standing }: { standing: Live<Standing> }) {
  const prices = standing.data?.usedUp;
  const all = prices?.length ? (
    <PostAgain form="post again" prices={prices}>
      {`Post ${prices.length > 1 ? `all ${amount(String(prices.length))}` : "it"} again`}
    </PostAgain>
  ) : null;
  return (
    <Card title="Used up" live={{ ...standing, error: undefined }} tools={all}>
      <Table
        label="Used up"
        columns={USED_UP}
        {...useMatching(prices, "", nameOfPrice)}
        keyOf={nameOfPrice}
        empty="A price that an accept has taken shows here for the rest of its life."
      />
    </Card>
  );
}

function UsedSide({ quote }: { quote: Quote | null }) {
  if (!quote) return <span class="faint">None</span>;
  const { id, price, quantity, minQuantity, status } = quote;
  return (
    <>
      <a href={hrefOf("quotes", id)}>{amount(price)}</a>{" "}
      <span class="faint">
        for {minQuantity && "up to "}
        {amount(quantity)}
      </span>{" "}
      {status !== "cancelled" && <Status status={status} />}
    </>
  );
}

function PostAgain({ form, prices, children }: { form: string; prices: Price[]; children: string }) {
  const directory = useDirectory();
  if (!useSession().can("quote")) return null;
  const symbols = [...new Set(prices.map(({ instrument }) => isolated(instrument)))].join(", ");
  const names = namesWords([...new Set(prices.map(({ counterpartyId }) => counterpartyId))], directory);
  return (
    <ActionButton
      form={form}
      label={`Post ${counted(prices.length, "used-up price")} again, on the same terms and with the same end: ${symbols} for ${names}`}
      send={(client, options) => client.postTicks(repeatsOf(prices), options)}
    >
      {children}
    </ActionButton>
  );
}

/**
 * Each is dated just after the tick that it repeats. So it ends when that tick would have, it yields to any tick, pull or
 * halt that this tab has not seen yet, and two dealers who click together post it once.
 */
function repeatsOf(prices: Price[]): Tick[] {
  const repeats = prices.flatMap((price) => {
    const sides = quotesOf(price);
    const [quote] = sides;
    return quote ? { asOf: Date.parse(price.asOf) + 1, ttlSeconds: lifeOf(quote), item: priceOf(quote, sides) } : [];
  });
  const ticks = new Map<string, Tick>();
  for (const { item, ...terms } of repeats) {
    const key = JSON.stringify(terms);
    if (!ticks.get(key)?.prices.push(item)) ticks.set(key, { ...terms, prices: [item] });
  }
  return [...ticks.values()];
}

type Refused = Standing["refused"][number] & { key: string; counterpartyIds: string[] };

const REFUSED: Column<Refused>[] = [
  INSTRUMENT,
  { head: "Counterparties", kind: "name", cell: ({ counterpartyIds }) => <Names ids={counterpartyIds} /> },
  { head: "Why", kind: "name", cell: problemWords },
  { head: "Posted", kind: "number", cell: ({ asOf }) => <Moment time={asOf} /> },
];

/** One row for each instrument and reason, however many counterparties it struck. */
export function RefusedCard({ standing }: { standing: Live<Standing> }) {
  const groups = groupBy(standing.data?.refused ?? [], (price) => `${price.instrument} ${problemWords(price)}`);
  const rows = [...groups].map(([key, prices]) => ({
    ...prices.reduce((latest, price) => (price.asOf > latest.asOf ? price : latest)),
    key,
    counterpartyIds: prices.map(({ counterpartyId }) => counterpartyId),
  }));
  return (
    <Card title="Refused" live={{ ...standing, error: undefined }}>
      <Table
        label="Refused"
        columns={REFUSED}
        {...useMatching(standing.data && rows, "", ({ key }) => key)}
        keyOf={({ key }) => key}
        empty="A price that was refused shows here until it is posted or pulled."
      />
    </Card>
  );
}

function Names({ ids }: { ids: string[] }) {
  const directory = useDirectory();
  if (ids.length <= MAX_NAMED) return <>{namesWords(ids, directory)}</>;
  return (
    <details>
      <summary>{namesWords(ids, directory)}</summary>
      {ids.map((id) => isolated(directory.nameOf(id))).join(", ")}
    </details>
  );
}
