-- Up Migration

create table relays (
  id uuid primary key,
  counterparty_id text collate "C" not null references counterparties,
  secret text,
  -- Names the present secret in accepts, events and revocations.
  credential_id uuid not null,
  event_type text not null,
  -- JSON Pointers into a delivery.
  type_path text,
  token_path text not null,
  reference_path text,
  created_at timestamptz not null default now(),
  -- The row stays, so that a late repeat of its creation can be answered.
  deleted_at timestamptz,
  constraint relays_lose_their_secret_when_deleted check ((secret is null) = (deleted_at is not null))
);

create table webhooks (
  id uuid primary key,
  -- Without its user name and password, which are in basic_auth.
  url text not null,
  basic_auth text,
  secret text,
  -- Null for a webhook of the desk's, which gets everyone's events.
  counterparty_id text collate "C" references counterparties,
  -- Null for all.
  types text[],
  allow_private boolean not null,
  -- Events up to this place in the feed have become deliveries. The rest wait there, at no cost.
  position bigint not null,
  -- Attempts that have failed since the last success, and when the first of them did.
  failures integer not null default 0,
  failing_since timestamptz,
  -- Nothing is sent before this.
  resting_until timestamptz,
  disabled_at timestamptz,
  created_at timestamptz not null default date_trunc('milliseconds', now()),
  -- The row stays, so that a late repeat of its creation can be answered.
  deleted_at timestamptz,
  constraint webhooks_lose_their_secret_when_deleted check ((secret is null) = (deleted_at is not null))
) with (fillfactor = 30);

create type delivery_status as enum ('pending', 'delivered', 'failed');
create type delivery_stage as enum ('queued', 'sending');

create table webhook_deliveries (
  webhook_id uuid not null,
  -- The event's place in the feed.
  position bigint not null,
  event_id uuid not null,
  status delivery_status not null default 'pending',
  -- Set while a job has it.
  stage delivery_stage,
  -- When it is next handed to a job. While a job has it, that is when the job counts as lost.
  due_at timestamptz default now(),
  attempts integer not null default 0,
  first_attempt_at timestamptz,
  last_attempt_at timestamptz,
  response_status smallint,
  error text,
  primary key (webhook_id, position),
  constraint webhook_deliveries_are_due_while_pending check ((status = 'pending') = (due_at is not null))
) with (autovacuum_vacuum_scale_factor = 0.02);
create index webhook_deliveries_by_status on webhook_deliveries (webhook_id, status, position);
create index webhook_deliveries_due on webhook_deliveries (webhook_id, due_at, position) where due_at is not null;
create index webhook_deliveries_in_flight on webhook_deliveries (webhook_id, due_at) where stage is not null;
