-- Up Migration

-- For the search on /ops. A rejected accept made no trade, so its reference is only in its outcome.
create index outcomes_rejected_by_reference on outcomes (((body::json ->> 'reference') collate "C"), quote_id)
  where reason is not null;
create index orders_by_reference on orders (reference, id) where reference is not null;

-- A tick's rejections, as {reason: count}. Null where there were none.
alter table activity_ticks add rejections jsonb;
update activity_ticks set rejections = (
  select jsonb_object_agg(reason, count) from (
    select reason, count(*) from outcomes
    where reason is not null and decided_at >= starts_at and decided_at < starts_at + interval '10 seconds'
    group by reason
  ) reasons
) where rejected > 0;
