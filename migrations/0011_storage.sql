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
