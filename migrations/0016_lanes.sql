-- Up Migration

-- A mass cancel counts its quotes when it has finished, whichever transactions ended them.
alter table quotes add mass_cancel integer;
create index quotes_by_mass_cancel on quotes (mass_cancel) where mass_cancel is not null;
update mass_cancels set cancelled = cancelled + (select count(*) from mass_cancel_strays where mass_cancel = serial)
where not finished;
drop table mass_cancel_strays;

-- It finds its quotes by these, so it reads neither the history of its scope nor the live quotes of another.
alter table mass_cancels drop reached;
create index quotes_live_by_counterparty on quotes ((case when ended_at is null then counterparty_id end))
  where case when ended_at is null then counterparty_id end is not null;
create index quotes_live_by_instrument on quotes ((case when ended_at is null then instrument end))
  where case when ended_at is null then instrument end is not null;

-- A halt is looked up by its scope, in which the empty text means all.
alter table halts add scope_counterparty text collate "C", add scope_instrument text collate "C";
update halts set scope_counterparty = coalesce(counterparty_id, ''), scope_instrument = coalesce(instrument, '')
from mass_cancels where serial = mass_cancel;
alter table halts alter scope_counterparty set not null, alter scope_instrument set not null;
create index halts_by_scope on halts (scope_counterparty, scope_instrument) where lifted_at is null;

-- No less than what live quotes reserve, as {currency: amount} and {side: quantity}: see books/limits/reservations.ts.
alter table counterparties add reserved_at_most jsonb not null default '{}';
alter table instruments add reserved_at_most jsonb not null default '{}';
update counterparties set reserved_at_most = held.amounts from (
  select counterparty_id, jsonb_object_agg(currency, amount::text) as amounts from (
    select counterparty_id, currency, trim_scale(sum(abs(price) * quantity)) as amount from quotes
    where reserve and status = 'open' group by 1, 2
  ) part group by 1
) held where id = held.counterparty_id;
update instruments set reserved_at_most = held.amounts from (
  select instrument, jsonb_object_agg(side, amount::text) as amounts from (
    select instrument, side, trim_scale(sum(quantity)) as amount from quotes where reserve and status = 'open' group by 1, 2
  ) part group by 1
) held where symbol = held.instrument;
drop function try_lock_counterparties;

-- A group's live quotes, and a page of its history. No other index can serve a condition on the first expression.
drop index quotes_by_group;
create index quotes_live_in_group on quotes ((case when ended_at is null then group_id end))
  where case when ended_at is null then group_id end is not null;
create index quotes_by_group on quotes (group_id, millisecond_of(id)) where group_id is not null;
analyze quotes;

-- For the bound on what one counterparty may have waiting for the desk.
create index orders_pending on orders (counterparty_id) where status = 'pending';
create index requests_open on requests (counterparty_id) where status = 'open';

-- A wake-up names the counterparties that have news.
create index webhooks_by_counterparty on webhooks (counterparty_id) where deleted_at is null;

-- What an export has read and its reader has not yet taken. It is of no use after a crash.
create unlogged table export_pages (
  export_id uuid not null,
  page integer not null,
  lines bytea not null,
  primary key (export_id, page)
);
