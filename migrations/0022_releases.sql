-- Up Migration

-- A process that lacks a breaking migration must not serve. Every migration before this one is breaking.
alter table firmquote_migrations add column breaking boolean not null default true;

-- Each edge and worker renews its row every second, so that `migrate`, `doctor` and /ops can name those that run.
create table process_heartbeats (
  id uuid primary key,
  role text not null,
  release text not null,
  -- The newest format of records in Redis that the process reads.
  record_format int not null,
  host text not null,
  pid int not null,
  seen_at timestamptz not null
) with (fillfactor = 20);

-- Starts every transaction, and fails it unless these are the books that the process has been writing to, in a schema
-- that it can serve. A breaking migration locks the list of migrations, so no transaction overlaps one.
create function check_books(deployment_id uuid, admitted_run text, known text[], last_migration text) returns void
language plpgsql set lock_timeout = '3s' set enable_seqscan = off set jit = off as $$
declare
  lacking text;
  witness text;
  written timestamptz;
begin
  if pg_is_in_recovery() or current_setting('default_transaction_read_only')::boolean then
    raise 'it is read-only' using errcode = 'FQ001';
  end if;
  select name into lacking from firmquote_migrations where breaking and name > last_migration collate "C" limit 1;
  if found then
    raise '%', lacking using errcode = 'FQ003';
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

create index firmquote_migrations_breaking on firmquote_migrations (name collate "C") where breaking;

-- Release 0.2.0 calls this one, and may have been frozen or cut off while `migrate` ran. Only the code for a database
-- that has gone back in time makes its edges refuse accepts and fail /readyz.
create or replace function check_books(deployment_id uuid, admitted_run text, known text[]) returns void
language plpgsql as $$
begin
  raise 'its schema is newer than this program. Nothing is lost: stop this process, and do not run `firmquote restored`'
    using errcode = 'FQ002';
end $$;
