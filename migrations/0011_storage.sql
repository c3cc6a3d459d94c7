-- Up Migration

-- A row for each run of `firmquote prune`.
create table prunes (
  id uuid primary key,
  ended_before timestamptz not null,
  -- How many it has deleted.
  quotes bigint not null default 0,
  -- Up to this place in the feed, every quote that was issued is gone or has an outcome. The next run starts here.
  clear_to bigint not null
);

-- The leading bytes of a UUIDv7, so it sorts as ids do.
create function millisecond_of(id uuid) returns bytea language sql immutable parallel safe
return substring(uuid_send(id) for 6);

-- A quote enters each of these twice: when it is issued, and when it ends. With the millisecond in place of the id, the
-- quotes of a batch share a key, which Postgres stores once. A list sorts each millisecond's quotes as it reaches them.
drop index quotes_by_counterparty, quotes_by_instrument, quotes_by_reference, quotes_by_status;
create index quotes_by_counterparty on quotes (counterparty_id, millisecond_of(id));
create index quotes_by_instrument on quotes (instrument, millisecond_of(id));
create index quotes_by_reference on quotes (reference, millisecond_of(id)) where reference is not null;
create index quotes_by_status on quotes (status, millisecond_of(id));
analyze quotes;
