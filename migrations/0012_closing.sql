-- Up Migration

create table settlements (
  -- A UUIDv7 whose time is created_at.
  id uuid primary key,
  created_at timestamptz not null,
  counterparty_id text collate "C" not null,
  currency text not null,
  trade_count integer not null,
  -- Above zero, the counterparty paid the desk.
  net numeric not null,
  reference text
);
create index settlements_by_counterparty on settlements (counterparty_id, id);

alter table trades add settlement_id uuid;
create index trades_by_settlement on trades (settlement_id, id) where settlement_id is not null;

-- The types that are left out are nearly all of the table, and are found by their time: see books/events/subject.ts.
create index events_by_subject on events (subject_id, id)
  where type not in ('quote.issued', 'quote.cancelled', 'quote.replaced', 'quote.expired', 'trade.booked');
-- With no second column, Postgres stores an actor once for many rows, and a row costs about seven bytes.
create index events_by_actor on events (actor) where actor is not null;

alter table api_keys
  add scopes text[] not null default '{}',
  -- The id of a key, or 'cli'. Null where it was not recorded.
  add created_by text;
update api_keys set scopes = '{quote, links, trades, admin}' where role = 'desk';
create index api_keys_by_counterparty on api_keys (counterparty_id, id);
create index api_keys_by_creator on api_keys (created_by);

alter table webhooks
  add created_by text,
  -- Its counterparty made it, so the desk is not alarmed when it fails.
  add self_service boolean not null default false,
  add constraint webhooks_of_counterparties_are_public check (not (self_service and allow_private));

-- Changes from before these types of event existed. `firmquote verify` expects an event for every other one.
create table changes_without_events (subject_id text not null, type text not null);
insert into changes_without_events
select id::text, 'key.created' from api_keys
union all select id::text, 'key.revoked' from api_keys join revocations on credential_id = id::text
union all select id::text, 'webhook.created' from webhooks
union all select id::text, 'webhook.deleted' from webhooks where deleted_at is not null
union all select id::text, 'relay.created' from relays
union all select id::text, 'relay.deleted' from relays where deleted_at is not null
union all select symbol collate "default", 'position.adjusted' from adjustments;
