-- Up Migration

-- Null in a quote's events, whose data is read from the quote's row.
alter table events alter data drop not null;
