-- Up Migration

-- A witness is proof of one commit: a random id, and how many commits had been made under it. Edges and workers keep
-- the latest ones in memory and in Redis, so a database that lacks one has gone back in time. Only one transaction at
-- a time writes under an id, so nobody waits for these rows and nobody else can make up a count that was lost.
create table witnesses (
  id uuid primary key,
  commits int not null,
  written_at timestamptz not null
) with (fillfactor = 20);

-- Each run of `firmquote restored`: the id that it gave the deployment, and the time from which commits may be lost.
create table restores (
  deployment_id uuid primary key,
  restored_at timestamptz not null,
  since timestamptz not null
);

-- Ends every transaction. If that has written anything, it gives its witness as text: "id commits seconds".
create function leave_witness(witness_id uuid, nth int) returns text language plpgsql as $$
declare
  moment timestamptz := clock_timestamp();
begin
  if pg_current_xact_id_if_assigned() is null then return null; end if;
  insert into witnesses values (witness_id, nth, moment)
    on conflict (id) do update set commits = excluded.commits, written_at = excluded.written_at;
  return concat_ws(' ', witness_id, nth, floor(extract(epoch from moment)));
end $$;

-- Changes whenever the books may have come from somewhere else: with another server or database, a restart, a
-- recovery from a crash (which keeps the start time, but resets the statistics), or tables that were made anew.
create function server_run() returns text language plpgsql as $$
begin
  return concat_ws(' ', extract(epoch from pg_postmaster_start_time()),
    (select extract(epoch from stats_reset) from pg_stat_bgwriter), current_database(), 'witnesses'::regclass::oid);
end $$;

-- Starts every transaction, and fails it unless these are the books that the process has been writing to.
create function check_books(deployment_id uuid, admitted_run text, known text[]) returns void language plpgsql
set lock_timeout = '3s' set enable_seqscan = off set jit = off as $$
declare
  witness text;
  written timestamptz;
begin
  if pg_is_in_recovery() or current_setting('default_transaction_read_only')::boolean then
    raise 'it is read-only' using errcode = 'FQ001';
  end if;
  if server_run() <> admitted_run then
    raise 'it has restarted or is another server, and has not been checked yet' using errcode = 'FQ001';
  end if;
  if not exists (select from deployment where only_row and id = deployment_id) then
    raise 'it has been restored or replaced since this process started' using errcode = 'FQ002';
  end if;
  foreach witness in array known loop
    continue when exists (
      select from witnesses where id = split_part(witness, ' ', 1)::uuid and commits >= split_part(witness, ' ', 2)::int);
    written := to_timestamp(split_part(witness, ' ', 3)::bigint);
    -- Rows are deleted once they are 25 hours old, by a transaction that leaves a witness of its own.
    continue when exists (select from witnesses where written_at > written + interval '24 hours');
    raise 'it lacks a commit that was made at %', to_char(written at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
      using errcode = 'FQ002';
  end loop;
end $$;
