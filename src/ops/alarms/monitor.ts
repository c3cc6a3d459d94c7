import { webhookHealth } from "../../delivery/webhooks/health.ts";
import type { Timings } from "../../platform/bounds.ts";
import { Outage } from "../../platform/errors.ts";
import { closeAll, every, type Running } from "../../platform/every.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { instant, within } from "../../platform/time.ts";
import { readTrouble } from "../counterparties/trouble.ts";
import type { Alarm, Named, Verdicts } from "./alarm.ts";
import { readCadence } from "./history.ts";
import { Lease } from "./lease.ts";
import { readRecentError } from "./recent-error.ts";
import { Debouncer, findFaults, type Readings, troubledBy } from "./rules.ts";
import { sendNotice } from "./send.ts";
import { type SensorNeeds, Sensors } from "./sensors.ts";
import { type AlarmState, changesOf, enqueue, noticesOf, raisedAfter, revise } from "./state.ts";

/** Webhooks, the cadence and counterparties cost more to read, and change slowly, so they are read this many times less often. */
const SLOWER = 5;
/** A notice that is cut short by a shutdown stays in the state, for another edge to send. */
const CLOSE_MS = 1000;

const now = () => instant(Date.now());

interface MonitorNeeds extends SensorNeeds {
  postgres: Postgres;
  alarmUrl: string | undefined;
  timings: Timings;
}

/** Judges the alarms on an edge, since a dead worker cannot report itself. No loop here waits for another. */
export class Monitor implements Running {
  readonly sensors: Sensors;
  /** Its own connections, so that a pool that is busy with requests does not pass for an outage. */
  readonly #db: Postgres;
  readonly #lease: Lease;
  readonly #loops: Running[];
  readonly #debouncer: Debouncer;
  #slow: Pick<Readings, "webhooks" | "cadence" | "trouble"> = {};
  #verdicts: Verdicts = {};
  #named: Named = {};
  #alarms: Alarm[] = [];
  #state: AlarmState = { revision: 0, raised: [], unsent: [] };

  constructor(private readonly needs: MonitorNeeds) {
    const { postgres, alarmUrl, keyspace, timings, log } = needs;
    this.#debouncer = new Debouncer(timings);
    this.#db = postgres.separatePool({ connections: 2, timeoutMs: timings.alarmProbeMs });
    this.#lease = new Lease(this.#db, keyspace, alarmUrl);
    this.sensors = new Sensors(needs, this.#db);
    this.#loops = [
      every(timings.alarmRestMs, "judging alarms", log, () => this.#judge()),
      every(SLOWER * timings.alarmRestMs, "reading webhooks and the cadence", log, () => this.#readSlow()),
      every(timings.alarmRestMs, "sending alarm notices", log, () => this.#keepState()),
    ];
  }

  /** The alarms now raised, as this edge sees them. */
  get alarms(): Alarm[] {
    return this.#alarms;
  }

  /** As last read. Undefined while Postgres does not answer. */
  get webhooks(): Readings["webhooks"] {
    return this.#slow.webhooks;
  }

  /** The counterparties that each alarm is about, as last read. None while Postgres does not answer. */
  get troubled() {
    return this.#slow.trouble ? troubledBy(this.#slow.trouble) : [];
  }

  async close(): Promise<void> {
    const handedOver = closeAll(this.#loops).then(() => this.#lease.exchange(this.#state, 0));
    await within(CLOSE_MS, handedOver);
    await this.#db.close();
  }

  async #judge(): Promise<void> {
    const { sensors } = this;
    const [postgres, redis, queue, recentError] = await Promise.all([
      sensors.postgres(),
      sensors.redis(),
      sensors.queue(),
      readRecentError(this.needs.keyspace),
    ]);
    const faults = findFaults(
      { now: Date.now(), postgres, redis, queue, recentError, ...this.#slow },
      this.needs.timings,
    );
    this.#verdicts = this.#debouncer.judge(faults, performance.now());
    this.#named = Object.fromEntries(this.troubled.map(([name, { named }]) => [name, named.map(({ id }) => id)]));

    const alarms = this.#raisedAfter();
    for (const { name, state, detail } of noticesOf(this.#alarms, alarms)) {
      this.needs.log[state === "raised" ? "error" : "info"]({ alarm: name, detail }, `alarm ${state}`);
    }
    this.#alarms = alarms;
  }

  /** The state has the last word on what this edge cannot judge, and on when an alarm rose. */
  #raisedAfter(): Alarm[] {
    const seenHere = this.#alarms.filter(({ name }) => this.#verdicts[name]);
    return raisedAfter([...this.#state.raised, ...seenHere], this.#verdicts, this.#named, now());
  }

  async #readSlow(): Promise<void> {
    const { postgres, timings } = this.needs;
    try {
      this.#slow = {
        webhooks: await webhookHealth(postgres),
        cadence: await readCadence(postgres),
        trouble: await readTrouble(postgres, timings.failingMs),
      };
    } catch (error) {
      this.#slow = {};
      throw error;
    }
  }

  /** Takes one step: records what rose or cleared, or else sends one notice. Each step is stored before the next. */
  async #keepState(): Promise<boolean> {
    const { role, journal } = await this.#lease.exchange(this.#state);
    this.#state = journal;
    // With both stores gone nothing can be agreed, and several notices are better than none.
    const cutOff = role === "alone" && this.#verdicts.postgres_down && this.#verdicts.redis_down;
    if (role !== "keeper" && !cutOff) return false;

    const url = this.needs.alarmUrl;
    const changes = changesOf(journal.raised, this.#raisedAfter(), now(), this.needs.timings.renoticeMs);
    if (changes) {
      const { raised, notices } = changes;
      this.#state = revise(journal, { raised, unsent: url ? enqueue(journal, notices) : [] }, now());
      return true;
    }
    const [notice, ...unsent] = journal.unsent;
    if (!url || !notice) return false;
    await sendNotice(url, notice).catch((error) => {
      throw new Outage("The alarm receiver", error);
    });
    this.#state = revise(journal, { unsent }, now());
    return true;
  }
}
