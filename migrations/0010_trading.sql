-- Up Migration

alter type quote_status add value 'declined';
alter type rejection_reason add value 'declined';
alter type rejection_reason add value 'group_taken';
alter type rejection_reason add value 'terms_mismatch';

-- A row for each group, to be locked by whatever adds a quote to it or trades one.
create table quote_groups (id uuid primary key);

alter table quotes
  add group_id uuid,
  add request_id uuid,
  add min_quantity numeric,
  add reserve boolean not null default false,
  -- Whether it was cancelled because another quote of its group traded.
  add group_taken boolean not null default false,
  add decline_reason text;
create unique index quotes_one_trade_per_group on quotes (group_id) where status = 'accepted' and group_id is not null;
create index quotes_by_group on quotes (group_id, ended_at) where group_id is not null;

-- What is reserved is summed from these, so a quote that ends has nothing to give back. No other index can serve a
-- condition on their expressions, so no plan can mistake a wider one for the shorter way.
create index quotes_reserving_credit on quotes ((case when reserve and ended_at is null then counterparty_id end))
  where case when reserve and ended_at is null then counterparty_id end is not null;
create index quotes_reserving_position on quotes ((case when reserve and ended_at is null then instrument end))
  where case when reserve and ended_at is null then instrument end is not null;

-- Locks these counterparties in order, but gives up on one that is held for long. It gives the ids of those.
create function try_lock_counterparties(ids text[]) returns setof text language plpgsql set lock_timeout = '400ms' as $$
declare
  wanted text;
begin
  for wanted in select id from counterparties where id = any(ids) order by id loop
    -- This first try spares the subtransaction that catching an error takes.
    perform from counterparties where id = wanted for no key update skip locked;
    continue when found;
    begin
      perform from counterparties where id = wanted for no key update;
    exception when lock_not_available then
      return next wanted;
      -- The caller holds quotes meanwhile, and whatever holds this row may hold many.
      set local lock_timeout = '100ms';
    end;
  end loop;
end $$;

create type request_status as enum ('open', 'traded', 'declined', 'cancelled', 'expired');

create table requests (
  -- The quotes that answer it are the group with the same id, whose lock also guards this row.
  id uuid primary key,
  created_at timestamptz not null,
  expires_at timestamptz not null,
  status request_status not null default 'open',
  -- Null asks for both.
  side side,
  trade_id uuid,
  counterparty_id text collate "C" not null,
  instrument text collate "C" not null,
  quantity numeric not null,
  currency text not null,
  reference text,
  reason text,
  constraint requests_traded_means_traded check ((status = 'traded') = (trade_id is not null))
);
create index requests_by_counterparty on requests (counterparty_id, id);
create index requests_by_status on requests (status, id);
create index requests_to_expire on requests (expires_at) where status = 'open';

alter table instruments
  add currency text,
  add min_price numeric,
  add max_price numeric,
  add max_quantity numeric;

alter table relays add quantity_path text, add price_path text, add side_path text;
update relays set quantity_path = regexp_replace(token_path, '/[^/]*$', '/quantity');
