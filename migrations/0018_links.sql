-- Up Migration

create table links (
  id uuid primary key,
  hash text not null,
  -- Encrypted, and only for showing the link again. A caller is known by the hash, which no rotation changes.
  secret text not null,
  counterparty_id text collate "C" not null,
  -- Null for a standing link.
  quote_id uuid,
  label text,
  created_by text not null,
  created_at timestamptz not null,
  expires_at timestamptz,
  -- Its revocation draws a new one.
  revision bigint not null default next_credential_revision()
);
create index links_by_revision on links (revision);
create index links_by_counterparty on links (counterparty_id, id);
create index links_by_quote on links (quote_id, id);
create index links_by_maker on links (created_by);

-- The groups that a link to a quote reaches. Each replacement of that quote adds its successor's: see access/reach.ts.
create table link_reach (
  -- A quote with no group stands for itself here.
  group_id uuid not null,
  link_id uuid not null,
  -- The link's quote, or its latest successor in this group.
  quote_id uuid not null,
  -- How many groups the link had reached before this one.
  step integer not null,
  primary key (group_id, link_id)
);
create index link_reach_by_link on link_reach (link_id, step);
create index link_reach_by_quote on link_reach (quote_id);

create table credential_uses (
  credential_id text primary key,
  last_used_at timestamptz not null,
  -- The first use on the same day, in UTC.
  opened_at timestamptz not null
) with (fillfactor = 50);

-- Quotes and groups from before this may have links that are stored nowhere: see access/link-secret.ts.
alter table deployment add links_since timestamptz not null default now();

alter table counterparties add contact text, add metadata json;
