import {
  type ChangeOptions,
  Firmquote,
  type FirmquoteOptions,
  type KeyWithSecret,
  type NewKey,
  type NewLink,
  OutcomeUnknownError,
  type StandingLink,
} from "../../../../client/index.ts";
import { Cell } from "./cell.ts";
import { finishRun, type Run, saveRun, unfinishedRuns } from "./settlement-run.ts";
import { Shortfall } from "./shortfall.ts";
import { API_URL, drafts, intentsOf, Shelf, storeOf } from "./storage.ts";
import { sendTicks, type Tick, unansweredTicks } from "./ticks.ts";

/** After this long without an answer, the page says that it does not know. */
const PATIENCE_MS = 2000;
/** A page that was away for longer was not merely reloaded, and sends nothing again unasked. */
const MAX_RELOAD_MS = 30_000;

/**
 * - `sending`: the first attempt is under way, or a run of many calls is getting its answers.
 * - `unknown`: it may have been done, and is being sent again under its key.
 * - `stopped`: it may have been done, and a person must choose whether to send it again.
 * - `refused`: it was not done, or with a `Shortfall` not all of it.
 */
export type Decision = { label: string } & (
  | { phase: "sending" | "unknown" | "stopped" }
  | { phase: "refused"; error: unknown }
);

export interface Done {
  form: string;
  label: string;
  answer: unknown;
  /** Some items were not done, and the decision stays to say which. */
  isPartial: boolean;
}

/** Makes one call of the client. It must give the API's answer as it came, since a resumed decision does. */
export type Send<Answer> = (client: DeskClient, options: ChangeOptions) => Promise<Answer>;

class DeskClient extends Firmquote {
  constructor(
    private readonly form: string,
    options: Pick<FirmquoteOptions, "key" | "onRetry">,
    /** Hears that one of a decision's many calls has been answered. */
    private readonly onProgress: () => void,
  ) {
    super({ ...options, url: API_URL, store: storeOf(form) });
  }

  postTicks(ticks: Tick[], options: ChangeOptions) {
    return sendTicks(this, this.form, ticks, options);
  }

  settleAll(run: Run, options: ChangeOptions) {
    saveRun(this.form, run);
    return this.finishRun(false, options);
  }

  finishRun(adopt: boolean, { signal }: ChangeOptions) {
    return finishRun(this, this.form, { signal, adopt, onProgress: this.onProgress });
  }

  /** The library does not save this call, since a resumed one may lose its secret. A second key would be worse. */
  override createKey(key: NewKey, options?: ChangeOptions) {
    return this.change<KeyWithSecret>("POST", "/v1/keys", key, options);
  }

  /** Nor this one. Only its answer holds a secret, and a repeat shows that again. */
  override createLink(link: NewLink, options?: ChangeOptions) {
    return this.change<StandingLink>("POST", "/v1/links", link, options);
  }
}

/** What each saved decision is called, and whether it was stopped. */
const notes = new Shelf<{ label: string; stopped?: true }>("decision");

const isSaved = (form: string) =>
  intentsOf(form).entries().length > 0 || Boolean(unansweredTicks.get(form) ?? unfinishedRuns.get(form));

/** When the page was last left. */
const departures = new Shelf<number>("departure");
addEventListener("pagehide", () => notes.entries().length > 0 && departures.put("last", Date.now()));

/** Each form has at most one decision under way, and takes no other until the outcome of that one is known. */
export class Decisions {
  readonly byForm = new Cell<ReadonlyMap<string, Decision>>(new Map());
  /** The forms that are on the screen, and so show their own outcomes. */
  readonly shown = new Cell<readonly string[]>([]);
  readonly done = new Cell<Done | undefined>(undefined);
  readonly #sending = new Map<string, AbortController>();

  constructor(
    private readonly key: string,
    /** Called when an attempt has ended, with the error if it had one. */
    private readonly onEnd: (error?: unknown) => void,
  ) {
    const wasReloaded = Date.now() - (departures.get("last") ?? 0) < MAX_RELOAD_MS;
    departures.clear();
    for (const [form, { label, stopped }] of notes.entries()) {
      if (!isSaved(form)) notes.delete(form);
      else if (wasReloaded && !stopped) this.#set(form, { label, phase: "unknown" });
      else this.#setStopped(form, label);
    }
  }

  isUnderWay(form: string): boolean {
    return (this.byForm.value.get(form)?.phase ?? "refused") !== "refused";
  }

  /** The label of each decision whose outcome is not known. */
  get waiting(): string[] {
    return [...this.byForm.value.values()].flatMap(({ phase, label }) => (phase === "refused" ? [] : label));
  }

  decide(form: string, label: string, send: Send<unknown>): void {
    if (!this.isUnderWay(form)) this.#run(form, { label, phase: "sending" }, send);
  }

  /** Takes up what a reload cut short. A decision that is old, or was made with another key, is left to a person. */
  resumeAll(): void {
    for (const [form, { phase }] of this.byForm.value) if (phase === "unknown") this.resume(form, false);
  }

  resume(form: string, adopt = true): void {
    const decision = this.byForm.value.get(form);
    if (!decision || this.#sending.has(form)) return;
    this.#run(form, { label: decision.label, phase: "unknown" }, async (client, { signal }) => {
      const ticks = unansweredTicks.get(form);
      if (ticks) return client.postTicks(ticks, { signal });
      if (unfinishedRuns.get(form)) return client.finishRun(adopt, { signal });
      const [result] = (await client.resume({ signal, adopt: () => adopt })).changes;
      if (result?.status === "done") return result.answer;
      throw result?.error ?? new OutcomeUnknownError("It was not sent again.");
    });
  }

  /** Ends the retries. It does not take back what was sent. */
  stop(form: string): void {
    this.#sending.get(form)?.abort();
  }

  stopAll(): void {
    for (const form of this.#sending.keys()) this.stop(form);
  }

  /** Drops a refusal, or a stopped decision. */
  forget(form: string): void {
    if (this.#sending.has(form)) return;
    intentsOf(form).clear();
    unansweredTicks.delete(form);
    unfinishedRuns.delete(form);
    notes.delete(form);
    this.#set(form, undefined);
  }

  async #run(form: string, decision: Decision, send: Send<unknown>): Promise<void> {
    const { label } = decision;
    const sending = new AbortController();
    const doubt = () => this.#set(form, { label, phase: "unknown" });
    let patience = setTimeout(doubt, PATIENCE_MS);
    const reassure = () => {
      clearTimeout(patience);
      patience = setTimeout(doubt, PATIENCE_MS);
      if (this.byForm.value.get(form)?.phase === "unknown") this.#set(form, { label, phase: "sending" });
    };
    const attempt = async () => {
      notes.put(form, { label });
      const client = new DeskClient(form, { key: this.key, onRetry: doubt }, reassure);
      return send(client, { signal: sending.signal });
    };
    this.#sending.set(form, sending);
    this.#set(form, decision);
    this.done.set(undefined);
    const [result] = await Promise.allSettled([attempt()]);
    this.#sending.delete(form);
    clearTimeout(patience);

    if (result.status === "fulfilled") {
      const shortfall = Shortfall.of(result.value);
      this.forget(form);
      if (shortfall) this.#set(form, { label, phase: "refused", error: shortfall });
      if (shortfall?.done !== 0) {
        drafts.delete(form);
        this.done.set({ form, label, answer: result.value, isPartial: shortfall !== undefined });
      }
      this.onEnd();
    } else if (result.reason instanceof OutcomeUnknownError || isSaved(form)) {
      this.#setStopped(form, label);
      this.onEnd(result.reason.cause);
    } else {
      this.#set(form, { label, phase: "refused", error: result.reason });
      notes.delete(form);
      this.onEnd(result.reason);
    }
  }

  #setStopped(form: string, label: string): void {
    this.#set(form, { label, phase: "stopped" });
    notes.put(form, { label, stopped: true });
  }

  #set(form: string, decision: Decision | undefined): void {
    const byForm = new Map(this.byForm.value);
    if (decision) byForm.set(form, decision);
    else byForm.delete(form);
    this.byForm.set(byForm);
  }
}
