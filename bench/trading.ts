import { randomUUID } from "node:crypto";
import { withContender, withContenders } from "./contenders.ts";
import { compare, SHAPES } from "./load.ts";

/** `hot` with plain, reserving and grouped quotes, each on a deployment of its own. */
export const trading = ({ seconds, record }) =>
  withContenders([["firmquote"], ["firmquote"], ["firmquote"]], async ([plain, reserving, grouping]) => {
    const kinds = {
      plain,
      reserved: { ...reserving, issue: (count, owners) => reserving.issue(count, owners, 0, { reserve: true }) },
      grouped: { ...grouping, issue: (count, owners) => issueInPairs(grouping, count, owners) },
    };
    const entries = Object.values(kinds).map((contender) => [contender, SHAPES.hot]);
    const figures = await compare(entries, { seconds, warmupSeconds: seconds / 2 });
    for (const [i, kind] of Object.keys(kinds).entries()) record(`firmquote hot, ${kind}`, figures[i]);
  });

/** Gives one quote of each pair. They are paired in SQL, since a call for each group would take minutes. */
async function issueInPairs({ issue, deployment }, count, owners) {
  const quotes = await issue(2 * count, owners);
  const [taken, siblings] = [quotes.slice(0, count), quotes.slice(count)];
  await deployment.sql(
    `with pair as (select * from unnest($1::uuid[], $2::uuid[]) pair (one, other)),
      made as (insert into quote_groups select one from pair)
    update quotes set group_id = one from pair, unnest(array[one, other]) member where id = member`,
    ...[taken, siblings].map((half) => half.map(({ id }) => id)),
  );
  return taken;
}

/** Replaces beside accepts, singly on 16 connections and in batches of 500. */
export const replacing = ({ seconds, record }) =>
  withContender("firmquote", {}, async (accepting) => {
    const shapes = { singly: { connections: 16, counterparties: 1 }, "in batches": SHAPES.batch };
    for (const [name, shape] of Object.entries(shapes)) {
      const entries = [
        [accepting, shape],
        [asReplacer(accepting), { ...shape, expected: "open" }],
      ];
      const [accepts, replaces] = await compare(entries, { seconds, warmupSeconds: seconds / 2 });
      record(`accepts ${name}`, accepts);
      record(`replaces ${name}`, replaces);
    }
  });

/** The same contender, whose calls replace their quotes in place of accepting them. */
function asReplacer(contender) {
  const { deployment } = contender;
  const changes = { price: "100.5", ttlSeconds: 3600 };
  function adapt({ method, headers, path }, quotes) {
    const isBatch = path.endsWith("batch");
    return {
      method,
      path: isBatch ? "/v1/quotes/replace" : `/v1/quotes/${quotes[0].id}/replace`,
      headers: { ...headers, authorization: `Bearer ${deployment.desk.secret}`, "idempotency-key": randomUUID() },
      body: JSON.stringify(isBatch ? { replacements: quotes.map(({ id }) => ({ id, ...changes })) } : changes),
    };
  }
  return { ...contender, adapt, countTrades: () => deployment.count("quotes where status = 'replaced'") };
}
