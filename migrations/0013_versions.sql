-- Up Migration

-- How often a PUT has set it. Its `revision` counts adjustments too. A counterparty's `revision` is its version.
alter table instruments add version integer not null default 0;
update instruments set version = revision;
update instruments set version = version - adjusted.count
from (select symbol, count(*) from adjustments group by symbol) adjusted where instruments.symbol = adjusted.symbol;

alter table halts alter reason drop not null;
