-- Up Migration

-- A stamp is a place in the one order in which accepts and withdrawals arrived. Redis hands stamps out.

-- Attempts that were answered with a 202. Deciding or dropping one deletes its row.
create table pending_accepts (
  quote_id uuid not null,
  stamp bigint not null,
  counterparty_id text collate "C" not null,
  credential_id text not null,
  -- As in the record in Redis.
  attempt json not null,
  received_at timestamptz not null,
  primary key (quote_id, stamp)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
create index pending_accepts_by_stamp on pending_accepts (stamp);
create index pending_accepts_by_time on pending_accepts (received_at, quote_id);
create index pending_accepts_by_counterparty on pending_accepts (counterparty_id, received_at, quote_id);

-- The row is what stops trading. The quotes that it covers are ended afterwards, some at a time.
create table mass_cancels (
  serial integer generated always as identity primary key,
  stamp bigint not null,
  -- Null for all.
  counterparty_id text collate "C",
  instrument text collate "C",
  actor text,
  -- How far it has come, by quote id, and when it last moved on.
  reached uuid,
  moved_at timestamptz not null default now(),
  finished boolean not null default false,
  cancelled integer not null default 0,
  accepted_first integer not null default 0
);
create index mass_cancels_under_way on mass_cancels (serial) where not finished;

-- A row for each covered quote that a late accept ended before its mass cancel came to it. Its next step counts them.
create table mass_cancel_strays (mass_cancel integer not null);

create table halts (
  id uuid primary key,
  mass_cancel integer not null unique references mass_cancels,
  reason text not null,
  created_at timestamptz not null,
  lifted_at timestamptz
);
create index halts_in_force on halts (id) where lifted_at is null;

alter table quotes
  -- The serial of the latest mass cancel when it was issued. Only later ones cover it.
  add generation integer not null default 0,
  -- Of a withdrawal that found an earlier accept undecided. No later accept counts.
  add closed_stamp bigint,
  add closed_by text;
create index quotes_closed on quotes (id) where ended_at is null and closed_stamp is not null;

-- A desk that streams prices has few accepted quotes, and one that settles daily has few booked trades.
drop index quotes_by_status;
create index quotes_by_status on quotes (status, id);
drop index trades_by_status;
create index trades_by_status on trades (status, id);

-- Edges keep credentials in memory, and load only what has changed. The lock makes revisions commit in order.
create sequence credential_revisions;
create function next_credential_revision() returns bigint language sql
begin atomic
  select pg_advisory_xact_lock('credential_revisions'::regclass::oid::integer, 0);
  select nextval('credential_revisions');
end;

alter table api_keys add revision bigint not null default next_credential_revision();
alter table revocations add revision bigint not null default next_credential_revision();
alter table relays add revision bigint not null default next_credential_revision();
create index api_keys_by_revision on api_keys (revision);
create index api_keys_by_credential on api_keys ((id::text));
create index revocations_by_revision on revocations (revision);
create index relays_by_revision on relays (revision);
