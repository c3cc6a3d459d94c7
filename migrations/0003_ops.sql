-- Up Migration

-- Summaries of `quotes` and `outcomes`, so that charts and alarms cost the same however many of those there are.
-- Stretches in which nothing happened have no row.

create table activity_ticks (
  starts_at timestamptz primary key,
  quotes integer not null,
  accepted integer not null,
  rejected integer not null,
  -- From an accept's receipt to its decision. Null where none was decided.
  median_ms double precision,
  p99_ms double precision
);

create table activity_minutes (
  starts_at timestamptz primary key,
  quotes integer not null,
  accepted integer not null
);

-- Each tick is summed up twice: as soon as it ends, and again once its slowest transaction has surely committed.
create table activity_passes (
  name text primary key,
  delay interval not null,
  done_until timestamptz not null
);
insert into activity_passes values ('draft', '0 seconds', now()), ('final', '30 seconds', 'epoch');

-- Which alarms are raised and which notices are still to be sent. Redis holds a copy.
create table alarm_journals (
  -- A hash of FIRMQUOTE_ALARM_URL, which may hold a secret.
  channel text primary key,
  -- The one edge that may write the journal and send its notices, until its lease ends.
  keeper uuid not null,
  lease_ends_at timestamptz not null,
  revision bigint not null,
  journal text not null
);
