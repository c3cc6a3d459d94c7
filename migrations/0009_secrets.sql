-- Up Migration

-- `migrate` runs without FIRMQUOTE_SECRET, so the first edge or worker to start encrypts the values that are there.
-- This step keeps out programs that would take an encrypted value for the secret itself.
comment on column relays.secret is 'Encrypted under FIRMQUOTE_SECRET, for this row alone.';
comment on column webhooks.secret is 'Encrypted under FIRMQUOTE_SECRET, for this row alone.';
comment on column webhooks.basic_auth is 'Encrypted under FIRMQUOTE_SECRET, for this row alone.';
