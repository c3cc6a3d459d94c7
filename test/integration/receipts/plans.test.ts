import { expect, test } from "vitest";
import { listTrades } from "../../../src/books/trades/store.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { sql } from "../../../src/platform/postgres/sql.ts";
import { newDatabase } from "../../support/shared.ts";

const mostRows = (node) =>
  Math.max(
    (node["Actual Rows"] + (node["Rows Removed by Filter"] ?? 0)) * node["Actual Loops"],
    ...(node.Plans ?? []).map(mostRows),
  );

test("a list by agreement, by the desk's reference, by what it corrects or by the time of an answer reads few of 10,000 trades", async () => {
  await withPostgres(await newDatabase(), async (postgres) => {
    await postgres.query(sql`
      insert into trades (id, booked_at, updated_at, side, via, counterparty_id, instrument, quantity, price, currency,
        notional, desk_reference, corrects, agreement)
      select lpad(to_hex(n), 32, '0')::uuid, '2020-01-01', '2020-01-01', 'buy', 'desk', 'c' || n % 100, 'TIN', 1, 1, 'USD',
        1, 'r' || n, case when n % 10 = 0 then lpad(to_hex(n - 1), 32, '0')::uuid end,
        case when n % 500 = 0 then 'disputed' when n > 8000 then 'unconfirmed' else 'agreed' end::trade_agreement
      from generate_series(1, 10000) n`);
    await postgres.query(sql`analyze trades`);
    const explaining = { query: (list) => postgres.query(sql`explain (analyze, format json) ${list}`) };
    const agreement = ["unconfirmed", "disputed"];
    for (const filter of [
      { agreement },
      { agreement, order: "desc", status: "booked" },
      { agreement, counterpartyId: "c7" },
      { agreement: ["disputed"] },
      { deskReference: "r9000" },
      { corrects: "00000000-0000-0000-0000-000000000009", order: "desc" },
      { updatedFrom: "2021-01-01T00:00:00.000Z" },
    ]) {
      const [row] = await listTrades(explaining, { ...filter, limit: 50 });
      expect(mostRows(row["QUERY PLAN"][0].Plan), JSON.stringify(filter)).toBeLessThan(200);
    }
  });
});
