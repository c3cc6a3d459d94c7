import { v7 } from "uuid";
import { groupBy } from "../../platform/collections.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { appendEvents } from "../events/append.ts";
import { refuseCrossed } from "./crossed.ts";
import { insertGroup, lockGroups, MAX_GROUP } from "./groups.ts";
import { Issuer } from "./issuer.ts";
import { asQuote, isLive, type NewQuote, type Quote } from "./quote.ts";
import { lockLiveQuotesOf } from "./store.ts";

interface Options {
  /** Whether they are to be one group. */
  exclusive?: boolean;
  /** Refuses to answer a request that has an open quote. */
  unlessQuoted?: boolean | undefined;
  /** Where a quote stands in the request, for errors. */
  pathOf?(index: number): string;
}

/** Issues all of these quotes or none. */
export async function issueQuotes(
  tx: Transaction,
  quotes: NewQuote[],
  actor: string,
  { exclusive = false, unlessQuoted, pathOf = () => "" }: Options = {},
): Promise<Quote[]> {
  const newGroup = exclusive ? groupFor(tx, quotes) : null;
  const wanted = quotes.map((quote) => ({ ...quote, groupId: quote.requestId ?? newGroup, asOf: null }));
  const earlier = await lockEarlierAnswers(tx, quotes);
  if (unlessQuoted) refuseIfQuoted(earlier);
  const issuer = await Issuer.open(
    tx,
    wanted.map((quote) => ({ wanted: [quote], ending: [] })),
    earlier,
  );
  const drafts = wanted.map((quote, i) => issuer.draft(quote, issuer.now, pathOf(i)));
  refuseCrossed(drafts);
  for (const [i, quote] of drafts.entries()) {
    issuer.check([quote], [], () => pathOf(i));
    issuer.add(quote, actor);
  }
  refuseLargeGroups([...earlier.filter(isLive), ...drafts]);
  tx.write(...issuer.writes(), ...appendEvents(issuer.now, issuer.events));
  return drafts;
}

/** Makes a group for exclusive quotes, unless they answer a request, which is one already. */
function groupFor(tx: Transaction, quotes: NewQuote[]): string | null {
  if (quotes.length < 2 || quotes.length > MAX_GROUP) {
    throw invalid({ path: "quotes", message: `must have 2 to ${MAX_GROUP} items if they are exclusive` });
  }
  const requestIds = new Set(quotes.map(({ requestId }) => requestId));
  if (requestIds.size > 1) {
    throw invalid({ path: "exclusive", message: "needs quotes that all answer one request, or that answer none" });
  }
  if (!requestIds.has(null)) return null;
  const id = v7();
  tx.write(insertGroup(id));
  return id;
}

async function lockEarlierAnswers(tx: Transaction, quotes: NewQuote[]): Promise<Quote[]> {
  const requestIds = quotes.flatMap(({ requestId }) => requestId ?? []);
  if (requestIds.length === 0) return [];
  return (await tx.pipeline(lockGroups(requestIds), lockLiveQuotesOf(requestIds)))[1];
}

function refuseIfQuoted(earlier: Quote[]): void {
  const open = earlier.find(({ status }) => status === "open");
  if (open) throw new Refusal("wrong_state", "The request already has an open quote.", { quote: asQuote(open) });
}

function refuseLargeGroups(live: Quote[]): void {
  for (const [groupId, { length }] of groupBy(live, (quote) => quote.groupId)) {
    if (!groupId || length <= MAX_GROUP) continue;
    throw new Refusal(
      "wrong_state",
      `Request ${groupId} would have over ${MAX_GROUP} live quotes. Replace or cancel some.`,
    );
  }
}
