-- Up Migration

alter type trade_via add value 'desk';
create type trade_agreement as enum ('agreed', 'unconfirmed', 'disputed');

alter table trades
  add agreement trade_agreement not null default 'agreed',
  add agreement_reason text,
  -- {quantity, price}. Null while the trade is agreed, and if it never was.
  add last_agreed json,
  add corrects uuid,
  add override boolean not null default false,
  -- A trade that the desk books has neither a quote nor an order.
  drop constraint trades_have_one_origin,
  add constraint trades_have_one_origin check (quote_id is null or order_id is null);

-- Until now a counterparty could agree only to a trade's first terms.
update trades set agreement = 'unconfirmed',
  last_agreed = json_build_object('quantity', first.trade ->> 'quantity', 'price', first.trade ->> 'price')
from trade_versions first
where first.trade_id = id and first.version = 1 and (status = 'cancelled'
  or (quantity, price) <> ((first.trade ->> 'quantity')::numeric, (first.trade ->> 'price')::numeric));

-- The same for earlier versions. The fields are added as text, since jsonb would reorder the others.
update trade_versions kept set trade = (left(kept.trade::text, -1) || format(
  ',"agreement":"unconfirmed","lastAgreed":{"quantity":%s,"price":%s}}', first.trade -> 'quantity', first.trade -> 'price'
))::json
from trade_versions first
where first.trade_id = kept.trade_id and first.version = 1 and kept.version > 1
  and (kept.trade ->> 'quantity', kept.trade ->> 'price') <> (first.trade ->> 'quantity', first.trade ->> 'price');

-- An accept's trade is in none of these.
create index trades_by_agreement on trades (agreement, id) where agreement <> 'agreed';
create index trades_not_agreed_by_counterparty on trades (counterparty_id, id) where agreement <> 'agreed';
create index trades_by_desk_reference on trades (desk_reference) where quote_id is null and desk_reference is not null;
create index trades_by_corrected on trades (corrects, id) where corrects is not null;
-- Affirming or disputing a trade moves its time, and adds no version.
drop index trades_changed;
create index trades_changed on trades (updated_at) where updated_at > booked_at;

-- None is ever deleted, so that every receipt can still be checked.
create table receipt_keys (
  id uuid primary key,
  created_at timestamptz not null default clock_timestamp(),
  -- A JWK.
  public_key json not null,
  -- Encrypted. Null once the key is retired.
  private_key text
);
