import { setTimeout as sleep } from "node:timers/promises";
import { Firmquote } from "../../client/index.ts";
import { PartnerCommand } from "./command.ts";
import { SampleDesk } from "./desk.ts";
import { FAULTS, FaultPlan, unmetFaults } from "./faults.ts";
import { type Finding, judge } from "./judge.ts";
import { type Loopback, serve } from "./loopback.ts";
import { FaultyProxy } from "./proxy.ts";
import { type Call, isDelivery, Recorder } from "./record.ts";
import { GUIDE, type Report, reportOf, tooFewFaults } from "./report.ts";
import { ownRoutes } from "./routes.ts";
import { taskSetter } from "./tasks.ts";
import { WebhookForwarder } from "./webhook.ts";

/** The end of a run, which has no new task or fault, and is not judged. */
const QUIET_MS = 10_000;
/** How long a partner may take over anything: the longest wait that the API allows, and a little. */
const PATIENCE_MS = 35_000;
const RESTART_MS = 1000;
const DEFAULT_SECONDS = 60;
/** A short run sets its tasks faster, so that it still has this many. */
const MIN_TASKS = 20;
const TASK_MS = 2000;
const AMENDMENT_MS = 4000;
/** By hand, a token has to last while it is copied and pasted. */
const TICK_MS = { command: 3000, byHand: 30_000 };

export interface SandboxOptions {
  edgeUrl: string;
  deskKey: string;
  seed: number;
  seconds: number | undefined;
  /** Empty for a run by hand. */
  command: string[];
  /** An empty folder for the command. */
  stateDir: string;
  /** Ends the run early. */
  interrupt: AbortSignal;
}

/** One run: a sample desk behind a faulty proxy, the partner's command, and the verdict. */
export class Sandbox {
  readonly #recorder = new Recorder();
  readonly #closing = new AbortController();
  readonly #servers: Loopback[] = [];
  readonly #plan: FaultPlan;
  readonly #desk: SampleDesk;
  #command: PartnerCommand | undefined;
  #startedAt = 0;
  #quietAt: number | undefined;

  constructor(private readonly options: SandboxOptions) {
    const { edgeUrl, deskKey, seed, command } = options;
    const client = new Firmquote({ url: edgeUrl, key: deskKey });
    this.#plan = new FaultPlan(seed, command.length > 0, this.#recorder);
    this.#desk = new SampleDesk(client, this.#recorder, seed, this.#closing.signal);
  }

  async run(): Promise<Report> {
    const { command, seconds, seed } = this.options;
    const key = await this.#desk.open();
    const url = await this.#listen(key);
    const busyMs = (seconds ?? DEFAULT_SECONDS) * 1000 - QUIET_MS;
    this.#startDesk(Math.min(TASK_MS, busyMs / MIN_TASKS));

    const failure = await (command.length > 0 ? this.#runCommand(url, key, busyMs) : this.#runByHand(url, key));
    const books = await this.#desk.books();
    const cutoff = Math.min(this.#quietAt ?? Infinity, this.#recorder.now() - QUIET_MS);
    const findings = judge(this.#recorder, books, cutoff);
    if (failure) findings.unshift({ rule: "keep-running", detail: failure, calls: [] });
    // A mistake can keep a partner from the faults that were still to come.
    if (findings.length === 0) findings.push(...tooFewFaults(this.#unmet(), this.#recorder));
    return reportOf(seed, this.#recorder, books, findings);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#command?.stop();
    for (const server of this.#servers) server.close();
  }

  /** Gives the partner's URL. */
  async #listen(key: string): Promise<string> {
    const parts = { recorder: this.#recorder, plan: this.#plan, onFault: (call: Call) => this.#sayFault(call) };
    let secret: Promise<string> | undefined;
    const subscribe = (url: string) => {
      forwarder.target = url;
      secret ??= this.#desk.subscribe(back.url);
      return secret;
    };
    const proxy = new FaultyProxy({
      ...parts,
      edgeUrl: this.options.edgeUrl,
      ownRoutes: ownRoutes({ key, tasks: this.#recorder.tasks, subscribe }),
      kill: async () => {
        await this.#command?.kill();
        front.hangUp();
        this.#inBackground(this.#restart());
      },
    });
    const forwarder = new WebhookForwarder({ ...parts, released: proxy.released, signal: this.#closing.signal });
    const [front, back] = await Promise.all([serve(proxy.handle), serve(forwarder.handle)]);
    this.#servers.push(front, back);
    return front.url;
  }

  #startDesk(taskMs: number): void {
    const setTask = taskSetter(this.options.seed, this.#recorder);
    setTask();
    this.#inBackground(this.#desk.serve());
    this.#every(this.options.command.length > 0 ? TICK_MS.command : TICK_MS.byHand, () => this.#desk.tick());
    this.#every(taskMs, () => this.#quietAt ?? setTask());
    this.#every(AMENDMENT_MS, () => this.#quietAt ?? this.#desk.amend());
  }

  async #runByHand(url: string, key: string): Promise<undefined> {
    const { seconds = Infinity, interrupt } = this.options;
    console.log(`
  export FIRMQUOTE_URL=${url}
  export FIRMQUOTE_KEY=${key}
  curl $FIRMQUOTE_URL/sandbox/tasks -H "Authorization: Bearer $FIRMQUOTE_KEY"

The API reference is at ${url}/docs, and the guide at ${GUIDE}
Ctrl-C ends the run, and prints the report.`);
    while (!interrupt.aborted && this.#recorder.now() < seconds * 1000) await this.#rest(100);
  }

  /** Gives how the command failed, if it did. */
  async #runCommand(url: string, key: string, busyMs: number): Promise<string | undefined> {
    const { command, stateDir } = this.options;
    const { now, calls } = this.#recorder;
    const noProxy = [process.env.no_proxy ?? process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join();
    const env = { FIRMQUOTE_URL: url, FIRMQUOTE_KEY: key, FIRMQUOTE_STATE: stateDir, no_proxy: noProxy };
    const partner = new PartnerCommand(command, { ...process.env, ...env });
    this.#command = partner;
    this.#start("Running the command.");

    await this.#until(() => calls.length > 0);
    const busyUntil = now() + busyMs;
    // A slow partner gets longer, for as long as it goes on meeting new faults.
    let progress = { unmet: Infinity, at: 0 };
    await this.#until(() => {
      const unmet = this.#unmet().length;
      if (unmet < progress.unmet) progress = { unmet, at: now() };
      return now() >= busyUntil && partner.isRunning() && (unmet === 0 || now() > progress.at + PATIENCE_MS);
    });
    if (this.#failure()) return this.#failure();

    const quietAt = now();
    this.#quietAt = quietAt;
    this.#plan.stop();
    this.#say("No more tasks or faults. Waiting for the integration to catch up.");
    await this.#until(
      async () => now() >= quietAt + QUIET_MS && this.#lastCallAt() > quietAt && this.#isSettled(quietAt),
    );
    return this.#failure();
  }

  /** An outcome or a change that is still unread is a mistake only once the partner has had ample time for it. */
  async #isSettled(quietAt: number): Promise<boolean> {
    const books = await this.#desk.books();
    const mayYetMend = ({ rule }: Finding) => rule === "learn-every-outcome" || rule === "read-every-change";
    const overdueAt = Math.min(quietAt, this.#recorder.now() - PATIENCE_MS);
    const hasUnread = (cutoff: number) => judge(this.#recorder, books, cutoff).some(mayYetMend);
    return !hasUnread(quietAt) || hasUnread(overdueAt);
  }

  async #restart(): Promise<void> {
    this.#recorder.restarts++;
    // A change that no stream of the partner's can have carried.
    await Promise.all([this.#desk.amend(), this.#rest(RESTART_MS)]);
    this.#closing.signal.throwIfAborted();
    this.#start("Running the command again.");
  }

  #start(message: string): void {
    this.#say(message);
    this.#startedAt = this.#recorder.now();
    this.#command?.start();
  }

  #unmet = () => unmetFaults(this.#recorder, this.options.command.length > 0);

  #lastCallAt = () => this.#recorder.calls.findLast((call) => !isDelivery(call))?.at ?? 0;

  #failure(): string | undefined {
    if (this.#command?.failure) return this.#command.failure;
    if (this.#recorder.now() < Math.max(this.#startedAt, this.#lastCallAt()) + PATIENCE_MS) return undefined;
    return `The command hangs: it has made no call to FIRMQUOTE_URL for ${PATIENCE_MS / 1000} s.`;
  }

  /** Also ends if the command fails, and throws if the run is interrupted. */
  async #until(isDone: () => boolean | Promise<boolean>): Promise<void> {
    while (!this.#failure() && !(await isDone())) {
      await this.#rest(250);
      this.options.interrupt.throwIfAborted();
    }
  }

  async #rest(ms: number): Promise<void> {
    const { signal } = this.#closing;
    await sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  #every(ms: number, work: () => unknown): void {
    const loop = async () => {
      while (true) await this.#rest(ms).then(work);
    };
    this.#inBackground(loop());
  }

  /** A failure of the sandbox's own ends the run with that error, and is never held against the partner. */
  #inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.#closing.abort(error));
  }

  #sayFault({ fault, route, decisions: [decision] }: Call): void {
    const task = this.#recorder.tasks.find(({ reference }) => reference === decision?.reference);
    if (fault) this.#say(`${route}${task ? ` for ${task.reference}` : ""}: ${FAULTS[fault]}`);
  }

  #say(line: string): void {
    console.error(`[sandbox ${String(Math.floor(this.#recorder.now() / 1000)).padStart(2)} s] ${line}`);
  }
}
