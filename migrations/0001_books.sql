-- Up Migration

-- Tables on the accept path have no foreign keys: each would cost a look-up per row, and a share lock on the very
-- rows that every accept updates. Nothing is ever deleted from them, and `firmquote verify` checks the references.

create table deployment (
  only_row boolean primary key default true constraint deployment_has_one_row check (only_row),
  -- Part of every Redis key.
  id uuid not null default gen_random_uuid(),
  -- Of the secrets that the process started last was given.
  secret_fingerprints text[] not null default '{}',
  -- Encrypts event cursors. It is kept here so that cursors outlive a change of secret.
  cursor_key bytea not null default substring(sha256(uuid_send(gen_random_uuid())) for 16),
  -- The feed numbers events from above this.
  feed_floor bigint not null default 0
);
insert into deployment default values;

create table idempotency_keys (
  owner text collate "C" not null,
  key text collate "C" not null,
  fingerprint bytea not null,
  -- Null only inside the transaction that makes the change.
  status smallint,
  answer text,
  created_at timestamptz not null default now(),
  primary key (owner, key)
);

create table counterparties (
  id text collate "C" primary key,
  name text not null,
  suspended boolean not null default false,
  -- Both are {currency: amount}, with amounts as strings. One row lock thus guards a whole credit line.
  credit_limits jsonb,
  exposure jsonb not null default '{}',
  -- How often the desk has set it: there is one event for each.
  revision integer not null default 0
) with (fillfactor = 30);

create table instruments (
  symbol text collate "C" primary key,
  position_limit numeric constraint instruments_limit_is_a_size check (position_limit >= 0),
  position numeric not null default 0,
  -- How often the desk has set or adjusted it: there is one event for each.
  revision integer not null default 0
) with (fillfactor = 30);

create table adjustments (
  id uuid primary key,
  symbol text collate "C" not null,
  quantity numeric not null,
  reason text not null,
  created_at timestamptz not null
);

create table api_keys (
  id uuid primary key,
  hash text not null constraint api_keys_hash_is_unique unique,
  role text not null constraint api_keys_role_is_known check (role in ('desk', 'counterparty', 'ops')),
  counterparty_id text collate "C" references counterparties,
  label text,
  created_at timestamptz not null default now(),
  constraint api_keys_owner_fits_role check ((role = 'counterparty') = (counterparty_id is not null))
);

-- Of API keys, and of any other credential that an accept can arrive under.
create table revocations (
  credential_id text primary key,
  revoked_at timestamptz not null default clock_timestamp()
);

create type side as enum ('buy', 'sell');
create type quote_status as enum ('open', 'accepted', 'rejected', 'cancelled', 'replaced', 'expired');

create table quotes (
  id uuid primary key,
  created_at timestamptz not null,
  expires_at timestamptz not null,
  final_at timestamptz not null,
  -- When it got its final status.
  ended_at timestamptz,
  status quote_status not null default 'open',
  side side not null,
  trade_id uuid,
  replaced_by uuid,
  counterparty_id text collate "C" not null,
  instrument text collate "C" not null,
  quantity numeric not null,
  price numeric not null,
  currency text not null,
  unit text,
  reference text collate "C",
  description text,
  constraint quotes_accepted_means_traded check ((status = 'accepted') = (trade_id is not null))
);
create index quotes_by_counterparty on quotes (counterparty_id, id);
create index quotes_by_instrument on quotes (instrument, id);
create index quotes_by_reference on quotes (reference, id) where reference is not null;
create index quotes_by_status on quotes (status, id) where status <> 'accepted';
create index quotes_to_expire on quotes (final_at) where status = 'open';

create type rejection_reason as enum (
  'expired', 'timed_out', 'cancelled', 'replaced', 'counterparty_suspended', 'credit_limit', 'position_limit'
);

create table outcomes (
  quote_id uuid constraint outcomes_one_per_quote primary key,
  received_at timestamptz not null,
  decided_at timestamptz not null,
  -- Null where the quote was accepted.
  reason rejection_reason,
  counterparty_id text collate "C" not null,
  -- The answer, byte for byte. jsonb would reorder its keys.
  body text not null
);
create index outcomes_by_time on outcomes (decided_at, quote_id);
create index outcomes_by_counterparty on outcomes (counterparty_id, decided_at, quote_id);
create index outcomes_rejected on outcomes (decided_at, quote_id) where reason is not null;

create type order_status as enum ('pending', 'matched', 'declined', 'cancelled', 'expired');

create table orders (
  id uuid primary key,
  created_at timestamptz not null,
  expires_at timestamptz not null,
  status order_status not null default 'pending',
  side side not null,
  trade_id uuid,
  counterparty_id text collate "C" not null,
  instrument text collate "C" not null,
  quantity numeric not null,
  price numeric not null,
  currency text not null,
  reference text,
  metadata json,
  constraint orders_matched_means_traded check ((status = 'matched') = (trade_id is not null))
);
create index orders_by_counterparty on orders (counterparty_id, id);
create index orders_by_status on orders (status, id);
create index orders_to_expire on orders (expires_at) where status = 'pending';

create type trade_status as enum ('booked', 'cancelled', 'settled');
create type trade_via as enum ('api', 'relay', 'link', 'order');

create table trades (
  -- A UUIDv7 whose time is booked_at, so that a range of times is a range of ids.
  id uuid primary key,
  booked_at timestamptz not null,
  updated_at timestamptz not null,
  version integer not null default 1,
  status trade_status not null default 'booked',
  side side not null,
  via trade_via not null,
  quote_id uuid constraint trades_one_per_quote unique,
  order_id uuid,
  counterparty_id text collate "C" not null,
  instrument text collate "C" not null,
  quantity numeric not null,
  price numeric not null,
  currency text not null,
  notional numeric not null,
  allocations json not null default '[]',
  desk_reference text,
  counterparty_reference text collate "C",
  metadata json,
  change_reason text,
  constraint trades_have_one_origin check ((quote_id is null) <> (order_id is null)),
  constraint trades_quantity_is_positive check (quantity > 0)
);
create unique index trades_one_per_order on trades (order_id) where order_id is not null;
create index trades_by_counterparty on trades (counterparty_id, id);
create index trades_by_instrument on trades (instrument, id);
create index trades_by_reference on trades (counterparty_reference, id) where counterparty_reference is not null;
create index trades_by_status on trades (status, id) where status <> 'booked';
create index trades_changed on trades (updated_at) where version > 1;

-- Every version of a trade but its present one.
create table trade_versions (
  trade_id uuid not null references trades,
  version integer not null,
  trade json not null,
  primary key (trade_id, version)
);

create table events (
  id uuid primary key,
  occurred_at timestamptz not null,
  type text not null,
  subject_id text not null,
  -- Null where only the desk and ops may see it.
  counterparty_id text collate "C",
  actor text,
  -- The subject as it then was, as JSON.
  data text not null
);

-- Committed events that have no place in the feed yet: one row for all that a statement appended.
create table unsequenced_events (
  serial bigint generated always as identity primary key,
  event_ids uuid[] not null,
  counterparty_ids text[] not null
);
alter table unsequenced_events alter event_ids set storage external;

create table feed (
  position bigint primary key,
  event_id uuid not null,
  counterparty_id text collate "C"
);
create index feed_by_counterparty on feed (counterparty_id, position);
