-- Up Migration

-- The deployment's id before `firmquote restored` first changed it, or null if it never has. All copies of a database
-- share it, so Redis can tell each of them that another has been restored to take its place.
alter table deployment add column origin_id uuid;
