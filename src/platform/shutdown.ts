import { TIMINGS, WAITS } from "./bounds.ts";
import type { Log } from "./log.ts";
import { within } from "./time.ts";
import { flushSpans } from "./tracing.ts";

/**
 * On SIGTERM or SIGINT, closes and exits with 0. Work that an outage keeps from finishing in time is left behind,
 * which is as safe as a crash: another process takes it up.
 */
export function closeOnSignal(close: () => Promise<void>, log: Log, { shutdownMs } = TIMINGS): void {
  let closing = false;
  async function shutDown(signal: string) {
    if (closing) return;
    closing = true;
    log.info({ signal }, "stopping");
    await within(shutdownMs, close()).catch((err) => log.error({ err }, "could not stop cleanly"));
    await within(WAITS.flushSpansMs, flushSpans()).catch((err) => log.warn({ err }, "could not send the last spans"));
    process.exit(0);
  }
  process.on("SIGTERM", shutDown).on("SIGINT", shutDown);
}
