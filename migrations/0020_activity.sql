-- Up Migration

alter table api_keys add expires_at timestamptz;

-- A counterparty is not judged on the time for which it was suspended or halted.
alter table counterparties add reinstated_at timestamptz;
create index halts_lifted on halts (scope_counterparty, scope_instrument, lifted_at) where lifted_at is not null;

-- Edges and workers count in memory, and add to the next three tables: see ops/counterparties/recorder.ts.

create table activity_counterparties (
  counterparty_id text collate "C" primary key,
  last_seen_at timestamptz,
  last_refused_at timestamptz,
  -- When an accept last got through, and the accepts that have failed since.
  passed_at timestamptz,
  failures bigint not null,
  first_failed_at timestamptz,
  last_failed_at timestamptz
) with (fillfactor = 50);

create table activity_refusals (
  counterparty_id text collate "C" not null,
  code text not null,
  hour timestamptz not null,
  count bigint not null,
  last_at timestamptz not null,
  primary key (counterparty_id, code, hour)
) with (fillfactor = 70);
create index activity_refusals_by_hour on activity_refusals (hour);

create table activity_refused_accepts (
  quote_id uuid not null,
  -- Who sent them, which need not be the quote's owner.
  counterparty_id text collate "C" not null,
  code text not null,
  count bigint not null,
  first_at timestamptz not null,
  last_at timestamptz not null,
  -- Both are of the last.
  credential_id text not null,
  detail text not null,
  primary key (quote_id, counterparty_id, code)
);
create index activity_refused_accepts_by_sender on activity_refused_accepts (counterparty_id, last_at);

-- One worker at a time keeps the last three: see ops/counterparties/watch.ts.

create table activity_hours (
  counterparty_id text collate "C" not null,
  starts_at timestamptz not null,
  -- Two big-endian int4s for each minute in which it traded: the minute since the epoch, and its trades. Five weeks
  -- of these are read at a time, and bytes need no converting.
  trades bytea not null,
  primary key (counterparty_id, starts_at)
);
create index activity_hours_by_time on activity_hours (starts_at);

create table activity_cadences (
  counterparty_id text collate "C" primary key,
  judge_at timestamptz not null,
  -- While it counts as silent: when that was first found, and last.
  first_silent_at timestamptz,
  last_silent_at timestamptz
);
create index activity_cadences_due on activity_cadences (judge_at);
create index activity_cadences_silent on activity_cadences (first_silent_at) where first_silent_at is not null;

create table activity_watch (
  only_row boolean primary key default true constraint activity_watch_has_one_row check (only_row),
  summed_until timestamptz not null default 'epoch'
);
insert into activity_watch default values;
