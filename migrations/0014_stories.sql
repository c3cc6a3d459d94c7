-- Up Migration

-- Two facts that only /ops reads. Both are null in what an earlier release stored.

-- When closed_stamp was first set. A stamp gives an order, and is no time.
alter table quotes add closed_at timestamptz;

-- The quantity, price and side that an accept stated, where it was rejected as terms_mismatch.
alter table outcomes add stated json;
