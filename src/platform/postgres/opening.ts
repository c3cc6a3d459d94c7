import { raw, type Sql } from "./sql.ts";

/**
 * - `snapshot`: read-only, and every statement sees the same state.
 * - `prepared`: for the few statements that run all day and reach their rows by key. They are planned once per
 *   connection, in a way that stays right when a table that was empty grows.
 */
export type Mode = "default" | "snapshot" | "prepared";

const KEYED_PLANS = {
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
};

/** How a transaction starts: a statement, and an expression that makes its settings. */
export interface Opening {
  begin: string;
  settings: Sql;
}

type Limits = Record<"timeoutMs" | "lockWaitMs" | "abandonedMs", number>;

/** Settings are made for each transaction, so that they hold behind a pooler too. */
export function opening(mode: Mode, { timeoutMs, lockWaitMs, abandonedMs }: Limits): Opening {
  const settings = Object.entries({
    statement_timeout: timeoutMs,
    lock_timeout: lockWaitMs,
    idle_in_transaction_session_timeout: abandonedMs,
    datestyle: "iso",
    extra_float_digits: 1,
    jit: "off",
    ...(mode === "prepared" && KEYED_PLANS),
  }).map(([name, value]) => `set_config('${name}', '${value}', true)`);
  // A server on any other system would write a line to its log each time.
  const linuxOnly = `case when version() like '%linux%' then set_config('tcp_user_timeout', '${abandonedMs}', true) end`;
  const durable = `case when current_setting('synchronous_commit') <> 'remote_apply'
    then set_config('synchronous_commit', 'on', true) end`;
  return {
    begin: `begin isolation level ${mode === "snapshot" ? "repeatable read read only" : "read committed"}`,
    settings: raw(`concat(${settings}, ${linuxOnly}, ${durable})`),
  };
}
