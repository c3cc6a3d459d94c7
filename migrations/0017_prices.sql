-- Up Migration

-- What the desk last said of each price. A row outlives its quotes, so that a late tick is still known to be late.
create table prices (
  -- The counterparty's id, a space, and the instrument.
  name text collate "C" primary key,
  instrument text collate "C" not null,
  -- Of the latest tick.
  as_of timestamptz,
  -- Of that tick's terms. Null if the tick was carried out late, and so only pulled.
  fingerprint text,
  bid_id uuid,
  offer_id uuid,
  accepted_first boolean not null default false,
  error json,
  -- Quotes of earlier ticks that were still live, because an accept had reached them first.
  closing_ids uuid[] not null default '{}'
) with (fillfactor = 40);

alter table quotes add as_of timestamptz, add quantity_step numeric;

-- A tick that was made before this is superseded.
alter table mass_cancels add received_at timestamptz;
update mass_cancels set received_at = moved_at;
alter table mass_cancels alter received_at set not null, alter received_at set default clock_timestamp();
create index mass_cancels_by_arrival on mass_cancels (received_at);

alter table instruments add quantity_step numeric, add price_step numeric;

alter type rejection_reason add value 'fill_limit';
-- {trades, seconds}, or null for none; and its latest window: see books/limits/fill-limit.ts.
alter table counterparties add fill_limit jsonb, add fill_window jsonb;
