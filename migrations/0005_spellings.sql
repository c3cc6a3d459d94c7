-- Up Migration

-- What is left of a symbol without its spaces, and without the separators that stand between letters. Two symbols
-- with the same spelling are probably one instrument. Any character outside ASCII but a dash counts as a letter.
create function spelling_of(symbol text) returns text language sql immutable parallel safe
return regexp_replace(
  replace(symbol, ' ', ''),
  '(?<=[A-Z\u0080-\U0010FFFF])[-/_.:\u2010-\u2015\u2212]+(?=[A-Z\u0080-\U0010FFFF])', '', 'g'
);

create index instruments_by_spelling on instruments (spelling_of(symbol));

-- Copies of an Idempotency-Key that were joined by commas are read as one key, which must find what they stored.
insert into idempotency_keys (owner, key, fingerprint, status, answer, created_at)
select owner, copies[2], fingerprint, status, answer, created_at
from idempotency_keys, regexp_match(key, '^("?)(.+?)\1(?:\s*,\s*"?\2"?)+$') as copies
where key like '%,%' and copies is not null
order by created_at
on conflict do nothing;
