import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readBooks } from "./books.ts";
import { judgedHeadStarts } from "./checker/arrival.ts";
import { check } from "./checker/check.ts";
import { FailoverRig } from "./failover/rig.ts";
import { failOver } from "./failover/schedule.ts";
import { History } from "./history.ts";
import { Load } from "./load/load.ts";
import { recover } from "./recovery.ts";
import { Rig } from "./rig.ts";
import { rollOut } from "./rollout/schedule.ts";
import { injectFaults } from "./schedule.ts";

/** One seed's run, on stores of its own. */
export class Trial {
  history = new History();
  /** Faults that landed, by kind. */
  faults = {};
  /** `{kind, ms}`: how long after each promotion trading went on. */
  resumeMs = [];
  /** By the step of a rollout, the most milliseconds between two trades. */
  pauses = {};
  #rolloutCounts = {};
  phase = "starting";

  /** With a number of `failovers`, or a `rollout`, it makes those in place of `ms` of other faults. */
  constructor(seed, ms, { failovers, rollout }) {
    Object.assign(this, {
      seed,
      ms,
      failovers,
      rollout,
      logDir: mkdtempSync(join(tmpdir(), `firmquote-chaos-${seed}-`)),
    });
    this.history.failsOver = Boolean(failovers);
    this.rig = new (failovers ? FailoverRig : Rig)(this.history, this.logDir);
  }

  /** Gives the figures and the violations. The logs are kept only if there is a violation. */
  async run() {
    const { history, faults, logDir } = this;
    const { books, recoveryMs } = await this.#exercise();
    history.restedOnRedis = restedOnRedis(logDir);
    const violations = books ? check(history, books) : [...history.incidents];
    const outcomes = (books?.outcomes ?? []).map(({ body }) => JSON.parse(body).reason);
    const rejections = {};
    for (const reason of outcomes.filter(Boolean)) rejections[reason] = (rejections[reason] ?? 0) + 1;
    if (books && !(books.trades.length > 0 && rejections.credit_limit && rejections.position_limit)) {
      violations.push({ rule: "the run proves something", text: "it needs trades, and rejections by both limits" });
    }
    const { set = 0, superseded = 0, ...refused } = history.tickResults;
    if (books && !(set && superseded)) {
      violations.push({ rule: "the run proves something", text: "it needs ticks that are set, and superseded" });
    }

    if (violations.length === 0) rmSync(logDir, { recursive: true });
    else {
      writeFileSync(join(logDir, "violations.log"), violations.map(({ rule, text }) => `${rule}: ${text}\n`).join(""));
      dump(join(logDir, "history.jsonl"), history);
      dump(join(logDir, "books.jsonl"), books ?? {});
    }
    const promised = [...history.quotes.values()].filter(({ firstPendingAt }) => firstPendingAt !== null);
    const counts = {
      trades: books?.trades.length ?? 0,
      "changes of trades": history.trades.filter(({ version }) => version > 1).length,
      "trades booked by the desk": history.deskTrades.size,
      "affirms and disputes": history.answers.length,
      "receipts checked": history.receipts.length,
      orders: history.orders.size,
      events: books?.events.length ?? 0,
      "accepts that got a 202": promised.length,
      "202s whose sender never came back": promised.filter(({ answers }) => answers.length === 0).length,
      "202s decided after Redis had lost them": history.emptyings
        .flatMap(({ lost }) => [...lost])
        .filter((id) => history.quotes.get(id)?.firstPendingAt && !history.restedOnRedis.has(id)).length,
      "202s that rested on Redis alone": history.restedOnRedis.size,
      "cancels, replaces, mass cancels and halts": history.withdrawals.length + history.massCancels.length,
      ticks: history.ticks.length,
      "  that got a 503 with recorded: true": history.ticks.filter(({ recordedAt }) => recordedAt).length,
      "  results that were set": set,
      "  superseded": superseded,
      "  errors": Object.values(refused).reduce((sum, count) => sum + count, 0),
      "  trades at their prices": books?.trades.filter(({ quoteId }) => history.quotes.get(quoteId)?.asOf).length ?? 0,
      "attempts that no edge answered": history.unanswered,
      "calls that got a 429": history.refused,
      "head starts": history.headStarts.length,
      "head starts that no fault touched": judgedHeadStarts(history).length,
      "quotes pruned": books?.prunes.reduce((sum, { quotes }) => sum + quotes, 0) ?? 0,
      ...this.#rolloutCounts,
    };
    const { resumeMs, pauses } = this;
    return { attempts: history.attempts, counts, rejections, faults, recoveryMs, resumeMs, pauses, violations };
  }

  async #exercise() {
    const { rig, seed } = this;
    let load;
    try {
      await rig.start();
      load = new Load(rig, seed);
      // A failover or a rollout is timed, and floods would take the cores that it needs.
      await load.start({ noisy: !this.failovers && !this.rollout });
      this.phase = "faults";
      if (this.rollout) this.#rolloutCounts = await rollOut(this, load);
      else
        await (this.failovers ? failOver(this, load, this.failovers) : injectFaults(rig, seed, this.ms, this.faults));
      this.phase = "recovering";
      const recoveryMs = await recover(rig, load);
      this.phase = "checking";
      return { recoveryMs, books: await readBooks(rig.deployment) };
    } catch (error) {
      this.history.incident("the run ends", `while ${this.phase}: ${error.stack}`);
      return {};
    } finally {
      load?.stop();
      load?.wire.halt();
      await rig.close();
    }
  }
}

/** Only an edge knows whether it could reach Postgres when it gave a 202, and it says so in its log. */
function restedOnRedis(logDir) {
  const logs = readdirSync(logDir).filter((name) => name.startsWith("edge"));
  const lines = logs.flatMap((name) => readFileSync(join(logDir, name), "utf8").split("\n"));
  return new Set(
    lines.filter((line) => line.includes("rest on Redis alone")).flatMap((line) => JSON.parse(line).quoteIds),
  );
}

/** A line for each row, so that grep finds all that is known of one quote. */
function dump(file, collections) {
  const setsAsLists = (_, value) => (value instanceof Set ? [...value] : value);
  for (const [name, rows] of Object.entries(collections)) {
    if (!rows[Symbol.iterator]) continue;
    const flat = name === "readers" ? rows[0]?.events : rows;
    appendFileSync(file, Array.from(flat ?? [], (row) => `${JSON.stringify({ [name]: row }, setsAsLists)}\n`).join(""));
  }
}
