import { isInReachOf } from "../access/reach.ts";
import { NOTICE } from "../access/revocations.ts";
import { creditHeld, positionHeld } from "../books/limits/reservations.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { type Sql, sql } from "../platform/postgres/sql.ts";
import { allRows } from "../platform/postgres/statement.ts";

/** Each query gives one line of text for each row that is wrong. */
const CHECKS: Sql[] = [
  // Outcomes, quotes and trades tell one story.
  sql`select format('quote %s is %s, but %s', coalesce(q.id, o.quote_id), coalesce(q.status::text, 'missing'),
      case when o.quote_id is null then 'has no outcome' else 'its outcome is ' || coalesce(o.reason::text, 'accepted') end)
    from quotes q full join outcomes o on o.quote_id = q.id
    where not coalesce(case
      when o.quote_id is null then q.status not in ('accepted', 'rejected')
      when o.counterparty_id <> q.counterparty_id then false
      when o.reason is null then q.status = 'accepted' and o.body::json #>> '{trade,id}' = q.trade_id::text
      when o.reason in ('cancelled', 'replaced', 'declined') then q.status::text = o.reason::text
      when o.reason = 'group_taken' then q.status = 'cancelled' and q.group_taken
      else q.status in ('rejected', 'expired') end, false)`,

  sql`with deals as (
      select 'quote' as kind, id, trade_id, counterparty_id, instrument, side, quantity, price, currency, min_quantity
      from quotes where trade_id is not null
      union all select 'order', id, trade_id, counterparty_id, instrument, side, quantity, price, currency, null
      from orders where trade_id is not null
    )
    select case
      when t.id is null then format('%s %s names trade %s, which is missing', d.kind, d.id, d.trade_id)
      when d.id is null then format('trade %s has no accepted quote or matched order', t.id)
      else format('trade %s was not booked on the terms of %s %s', t.id, d.kind, d.id) end
    from deals d full join (select * from trades where via <> 'desk') t on t.id = d.trade_id
    left join trade_versions v on v.trade_id = t.id and v.version = 1
    cross join lateral (
      select coalesce((v.trade->>'quantity')::numeric, t.quantity), coalesce((v.trade->>'price')::numeric, t.price)
    ) booked (quantity, price)
    where (d.id, d.counterparty_id, d.instrument, d.side, d.currency)
        is distinct from (coalesce(t.quote_id, t.order_id), t.counterparty_id, t.instrument, t.side, t.currency)
      or booked.quantity not between coalesce(d.min_quantity, d.quantity) and d.quantity
      or case when d.kind = 'quote' then booked.price <> d.price
        when d.side = 'buy' then booked.price > d.price else booked.price < d.price end`,

  // A successor is issued as its predecessor ends, so only one from before a prune's time can have been pruned.
  sql`select format('quote %s was replaced by %s, which is missing', id, replaced_by) from quotes q
    where status = 'replaced' and not exists (select from quotes where id = q.replaced_by)
      and not exists (select from prunes where ended_before > q.ended_at)`,

  sql`select format('quote %s is open, although mass cancel %s covered it', id, min(serial))
    from quotes q join mass_cancels m on finished and serial > generation
      and coalesce(m.counterparty_id, q.counterparty_id) = q.counterparty_id and coalesce(m.instrument, q.instrument) = q.instrument
    where status = 'open' and closed_stamp is null group by id`,

  sql`select format('quote %s was issued under halt %s', q.id, h.id)
    from halts h join mass_cancels m on serial = mass_cancel join quotes q on generation >= serial and status = 'open'
      and coalesce(m.counterparty_id, q.counterparty_id) = q.counterparty_id and coalesce(m.instrument, q.instrument) = q.instrument
    where lifted_at is null`,

  // A price has the quotes of one tick open, and a tick's life is all that its quotes have.
  sql`select format('quote %s is open, although its price %s', q.id,
      case when p.as_of is distinct from q.as_of then 'is as of ' || coalesce(p.as_of::text, 'no tick') else 'does not name it' end)
    from quotes q left join prices p on name = counterparty_id || ' ' || q.instrument
    where q.as_of is not null and status = 'open'
      and not coalesce(q.id = any(array[bid_id, offer_id]) and p.as_of = q.as_of or q.id = any(closing_ids) and closed_stamp is not null, false)`,

  sql`select format('price %s has a bid of %s, above its offer of %s', name, bid.price, offer.price)
    from prices join quotes bid on bid.id = bid_id join quotes offer on offer.id = offer_id where bid.price > offer.price`,

  sql`select format('quote %s traded on an accept that arrived after its expiry', id)
    from quotes join outcomes on quote_id = id where reason is null and received_at >= expires_at`,

  sql`select format('quote %s traded a part that is no multiple of %s', id, quantity_step)
    from quotes join outcomes on quote_id = id
    where reason is null and quantity_step is not null and (body::json #>> '{trade,quantity}')::numeric % quantity_step <> 0`,

  // A link trades only what it reaches, and only on an accept that arrived before it had stopped.
  sql`select format('trade %s was booked by link %s, %s', t.id, l.id,
      case when received_at > revoked_at + ${NOTICE} then 'which was revoked' else 'which does not reach its quote' end)
    from events e join links l on l.id::text = actor join trades t on t.id::text = subject_id
    join quotes on quotes.id = t.quote_id join outcomes o on o.quote_id = t.quote_id
    left join revocations on credential_id = actor
    where e.type = 'trade.booked' and (received_at > revoked_at + ${NOTICE} or l.counterparty_id <> t.counterparty_id
      or l.quote_id is not null and ${isInReachOf(sql`l.id`)} is null)`,

  // A group makes one trade, which ends its other quotes and its request.
  sql`select format('group %s has %s trades', group_id, count(*)) from quotes
    where group_id is not null and status = 'accepted' group by group_id having count(*) > 1`,

  sql`select format('quote %s was cancelled because its group traded, but no quote of it did', id) from quotes q
    where group_taken and not exists (select from quotes where group_id = q.group_id and status = 'accepted')`,

  sql`select format('quote %s is open%s, although %s', id, case when reserve then ' and holds a reservation' end, ended)
    from quotes q, lateral (
      select 'its group has traded' from quotes where group_id = q.group_id and status = 'accepted'
      union all select 'its request is ' || status from requests where id = q.request_id and status <> 'open'
      union all select 'it has ended' where ended_at is not null
      limit 1
    ) why (ended) where status = 'open'`,

  sql`select format('quote %s is %s, but has no time of ending%s', id, status,
      case when reserve then ', and so still holds its reservation' end)
    from quotes where status <> 'open' and ended_at is null`,

  sql`select format('request %s names trade %s, but its quotes made %s', r.id, coalesce(r.trade_id::text, 'none'),
      coalesce(q.trade_id::text, 'none'))
    from requests r left join quotes q on q.group_id = r.id and q.status = 'accepted'
    where r.trade_id is distinct from q.trade_id`,

  sql`select format('quote %s had a reservation, but was rejected for its %s', id, replace(reason::text, '_', ' '))
    from quotes join outcomes on quote_id = id where reserve and reason in ('credit_limit', 'position_limit')`,

  // A limit is checked against this bound first, so one that is too low lets a deal past it.
  sql`select format('%s has %s reserved in %s, but is checked as if it had at most %s', key, amount, part, coalesce(bound, '0'))
    from (
      select held.*, reserved_at_most ->> part as bound from (${creditHeld(sql`is not null`)}) held left join counterparties on id = key
      union all select held.*, reserved_at_most ->> part from (${positionHeld(sql`is not null`)}) held left join instruments on symbol = key
    ) line where amount > coalesce(bound::numeric, 0)`,

  sql`select format('trade %s has notional %s, not %s', id, notional, trim_scale(abs(price) * quantity))
    from trades where notional <> abs(price) * quantity`,

  sql`select format('trade %s has quantity %s, but its allocations sum to %s', id, quantity, allocated)
    from trades, lateral (select sum((part->>'quantity')::numeric) as allocated from json_array_elements(allocations) part) a
    where version > 1 and allocated <> quantity`,

  sql`select format('trade %s is at version %s, but %s earlier ones are kept', id, version, coalesce(kept, 0))
    from trades left join (select trade_id, count(*) as kept from trade_versions group by 1) v on trade_id = id
    where coalesce(kept, 0) <> version - 1`,

  sql`select format('trade %s was not booked on the terms of its event', t.id)
    from trades t left join trade_versions v on v.trade_id = t.id and v.version = 1
    left join events e on e.type = 'trade.booked' and e.subject_id = t.id::text,
    json_to_record(e.data::json) as told ("counterpartyId" text, instrument text, side side, quantity numeric, price numeric, currency text)
    where via = 'desk' and (quote_id is not null or order_id is not null
      or (told."counterpartyId", told.instrument, told.side, told.currency, told.quantity, told.price)
        is distinct from (t.counterparty_id, t.instrument, t.side, t.currency,
          coalesce((v.trade->>'quantity')::numeric, t.quantity), coalesce((v.trade->>'price')::numeric, t.price)))`,

  sql`select format('trade %s corrects %s, which is no trade of %s', id, corrects, counterparty_id) from trades t
    where corrects is not null and not exists (select from trades where id = t.corrects and counterparty_id = t.counterparty_id)`,

  // A trade's agreement follows from its terms, and from what its counterparty accepted, affirmed and disputed.
  sql`with versions as (
      select trade_id as id, version, trade->>'status' as status, array[trade->>'quantity', trade->>'price']::numeric[] as terms
      from trade_versions
      union all select id, version, status::text, array[quantity, price] from trades where version > 1 or via = 'desk'
    ), answers as (
      select subject_id::uuid as id, type, (data::json->>'version')::int as version
      from events where type in ('trade.affirmed', 'trade.disputed')
    ), latest as (
      select id, max(version) filter (where type = 'trade.affirmed') as affirmed,
        max(version) filter (where type = 'trade.disputed') as disputed
      from answers group by id
    ), changed as (
      select v.id, max(v.version) as version from versions v join versions before on (before.id, before.version) = (v.id, v.version - 1)
      where v.terms <> before.terms or v.status = 'cancelled' group by v.id
    )
    select format('trade %s is %s, but should be %s', t.id, agreement, due)
    from trades t left join latest using (id) left join changed using (id)
    left join versions agreed on agreed.id = t.id and agreed.version = coalesce(affirmed, case when via <> 'desk' then 1 end),
    lateral (select case
      when t.version = 1 and via <> 'desk' then 'agreed'
      when agreed.terms = array[quantity, price] and (t.status <> 'cancelled' or agreed.status = 'cancelled') then 'agreed'
      when disputed >= coalesce(changed.version, 1) then 'disputed'
      else 'unconfirmed' end) expected (due)
    where agreement::text <> due`,

  sql`select format('trade %s was settled while it was disputed', id)
    from trades t join trade_versions v on v.trade_id = id and v.version = t.version - 1
    where status = 'settled' and v.trade->>'agreement' = 'disputed'`,

  sql`select case when s.id is null then format('settlement %s is missing, and %s trades name it', id, summed.count)
      else format('settlement %s is of %s trades that net to %s, but %s settled trades of %s in %s name it, and net to %s',
        id, trade_count, net, coalesce(fitting, 0), counterparty_id, currency, trim_scale(coalesce(payments, 0))) end
    from settlements s full join (
      select settlement_id as id, count(*), sum(price * case side when 'buy' then quantity else -quantity end) as payments,
        count(*) filter (where status = 'settled' and (t.counterparty_id, t.currency) = (s.counterparty_id, s.currency)) as fitting
      from trades t left join settlements s on s.id = settlement_id where settlement_id is not null group by 1
    ) summed using (id)
    where (trade_count, trade_count, net) is distinct from (summed.count, fitting, payments)`,

  // Running totals are the sums that they stand for.
  sql`select format('counterparty %s has exposure %s %s, but its booked trades sum to %s',
      id, coalesce(stored, 0), currency, trim_scale(coalesce(summed, 0)))
    from (select id, key as currency, value::numeric as stored from counterparties, jsonb_each_text(exposure)) c
    full join (
      select counterparty_id as id, currency, sum(notional) as summed from trades where status = 'booked' group by 1, 2
    ) t using (id, currency)
    where coalesce(stored, 0) <> coalesce(summed, 0)`,

  sql`select format('instrument %s has position %s, but its trades and adjustments sum to %s',
      symbol, coalesce(position, 0), trim_scale(coalesce(summed, 0)))
    from instruments full join (
      select symbol, sum(quantity) as summed from (
        select instrument, case side when 'sell' then quantity else -quantity end from trades where status <> 'cancelled'
        union all select symbol, quantity from adjustments
      ) moves (symbol, quantity) group by 1
    ) m using (symbol)
    where coalesce(position, 0) <> coalesce(summed, 0)`,

  sql`select format('instrument %s is at version %s, but was set %s times', symbol, version, revision - coalesce(adjusted, 0))
    from instruments left join (select symbol, count(*) as adjusted from adjustments group by 1) a using (symbol)
    where version <> revision - coalesce(adjusted, 0)`,

  // Every change has its event, and every event its change. Amendments and allocations are counted together.
  sql`with changes (subject_id, type, due) as (
      select id::text, 'quote.issued', 1 from quotes
      union all select id::text, 'quote.' || status, 1 from quotes where status in ('cancelled', 'replaced', 'declined', 'expired')
      union all select quote_id::text, 'accept.rejected', 1 from outcomes where reason is not null
      union all select id::text, 'trade.booked', 1 from trades
      union all select id::text, 'trade.' || status, 1 from trades where status <> 'booked'
      union all select id::text, 'trade.amended or allocated', version - 1 - (status <> 'booked')::int
        from trades where version > 1
      union all select id::text, 'order.placed', 1 from orders
      union all select id::text, 'order.' || status, 1 from orders where status <> 'pending'
      union all select id::text, 'request.placed', 1 from requests
      union all select id::text, 'request.' || status, 1 from requests where status not in ('open', 'traded')
      union all select id::text, 'books.pruned', 1 from prunes
      union all select id::text, 'halt.started', 1 from halts
      union all select id::text, 'halt.lifted', 1 from halts where lifted_at is not null
      union all select id collate "default", 'counterparty.changed', revision from counterparties
      union all select symbol collate "default", 'instrument.changed', revision from instruments
      union all select deployment_id::text, 'books.restored', 1 from restores
      union all select symbol collate "default", 'position.adjusted', 1 from adjustments
      union all select id::text, 'settlement.created', 1 from settlements
      union all select id::text, 'key.created', 1 from api_keys
      union all select id::text, 'key.revoked', 1 from api_keys join revocations on credential_id = id::text
      union all select id::text, 'link.created', 1 from links
      union all select id::text, 'link.revoked', 1 from links join revocations on credential_id = id::text
      union all select id::text, 'webhook.created', 1 from webhooks
      union all select id::text, 'webhook.deleted', 1 from webhooks where deleted_at is not null
      union all select id::text, 'relay.created', 1 from relays
      union all select id::text, 'relay.deleted', 1 from relays where deleted_at is not null
      union all select subject_id, type, -1 from changes_without_events
    ), expected as (
      select subject_id, type, sum(due) as due from changes group by 1, 2
    ), actual as (
      select case when type = 'link.created' then data::json ->> 'id' else subject_id end as subject_id, count(*) as present,
        case when type in ('trade.amended', 'trade.allocated') then 'trade.amended or allocated' else type end as type
      from events
      -- These are the only record of their change.
      where type not in ('link.opened', 'relay.changed', 'webhook.retried', 'trade.affirmed', 'trade.disputed')
        and case when type like 'link.%' then data::json ->> 'id' is not null else true end
      group by 1, 3
    )
    select format('%s has %s %s events, and should have %s', subject_id, coalesce(present, 0), type, coalesce(due, 0))
    from expected full join actual using (subject_id, type) where coalesce(present, 0) <> coalesce(due, 0)`,

  // A search by subject finds these by their time: see books/events/subject.ts.
  sql`select format('event %s is not at the time when %s was made', id, subject_id) from events
    where type in ('quote.issued', 'trade.booked') and left(id::text, 13) <> left(subject_id, 13)`,

  sql`select format('event %s is not at the time when quote %s ended', e.id, q.id)
    from events e join quotes q on q.id::text = subject_id
    where type in ('quote.cancelled', 'quote.replaced', 'quote.expired') and occurred_at is distinct from ended_at`,

  sql`with placed as (
      select id, count(*) as times
      from (select event_id from feed union all select unnest(event_ids) from unsequenced_events) p (id) group by 1
    )
    select case when e.id is null then format('event %s is in the feed, but is missing', id)
      else format('event %s is in the feed %s times', id, coalesce(times, 0)) end
    from events e full join placed using (id) where e.id is null or times is distinct from 1`,
];

/** Checks the books, and names each mismatch. It reads one snapshot and locks nothing, so it is safe under load. */
export function verifyBooks(postgres: Postgres): Promise<{ mismatches: string[]; trades: number }> {
  return postgres.transaction(async (tx) => {
    const found = await tx.pipeline(
      ...CHECKS.map((check) => allRows<{ line: string }>(sql`select line from (${check}) c (line)`)),
    );
    const [count] = await tx.query<{ trades: string }>(sql`select count(*) as trades from trades`);
    return { mismatches: found.flat().map(({ line }) => line), trades: Number(count?.trades) };
  }, "snapshot");
}
