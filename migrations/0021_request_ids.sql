-- Up Migration

-- What /ops tells of how an accept came and why it was slow. Both are null in what an earlier release stored.

-- The X-Request-Id of the attempt that was decided. It has no index: an id that an edge made holds its time, and so
-- is found through outcomes_by_time.
alter table outcomes add http_request_id text;

-- What a slow accept waited for, as [{since, reason}].
alter table outcomes add waits json;

-- The request ids that their time does not lead to: a caller's own, and those of accepts that were decided late.
create table outcomes_by_request (
  http_request_id text collate "C" not null,
  quote_id uuid not null,
  primary key (http_request_id, quote_id)
);
