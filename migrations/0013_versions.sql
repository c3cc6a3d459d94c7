-- Up Migration

-- How often a PUT has set it. Its `revision` counts adjustments too. A counterparty's `revision` is its version.
alter table instruments add version integer not null default 0;
update instruments set version = revision;
update instruments set version = version - adjusted.count
from (select symbol, count(*) from adjustments group by symbol) adjusted where instruments.symbol = adjusted.symbol;

alter table halts alter reason drop not null;

-- A symbol can be halted before it is an instrument, and no lookalike of it may trade meanwhile.
create index mass_cancels_by_spelling on mass_cancels (spelling_of(instrument)) where instrument is not null;

-- An order used to create its instrument. Such a row holds nothing, but beside a twin it lets the order be matched past
-- the twin's limit.
delete from instruments ordered
where revision = 0
  and exists (select from instruments where spelling_of(symbol) = spelling_of(ordered.symbol) and symbol <> ordered.symbol)
  and exists (select from orders where instrument = ordered.symbol)
  and not exists (select from quotes where instrument = ordered.symbol)
  and not exists (select from trades where instrument = ordered.symbol);
