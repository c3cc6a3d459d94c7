import { causeOf, RefusedError } from "./errors.ts";
import { hedge } from "./hedge.ts";
import { onAbort } from "./listen.ts";
import { Again, type Allowance, persist, type RetryOptions } from "./retry.ts";
import { Throttle } from "./throttle.ts";
import type { Problem } from "./types.ts";

type Opened = ReadableStream<Uint8Array> | RefusedError | Again;

export interface ApiRequest {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  body?: object;
  idempotencyKey?: string;
  /** How long the server may hold it. */
  waitSeconds?: number;
}

/** The header on every answer of the API. A gateway's or a captive portal's own answer lacks it. */
const MARK = "firmquote-api";
const EVENT_STREAM = "text/event-stream";
/** Short, because a lost request must be sent again while its quote still lives. */
const SILENCE_MS = 3000;
/** A longer body may be silent because it is still being sent, and a second copy would only slow it down. */
const MAX_SMALL_BODY_LENGTH = 4096;
const MAX_RETRY_AFTER_MS = 300_000;
/** A proxy knows nothing of how long a quote lives, and its Retry-After can name next week. */
const MAX_FOREIGN_RETRY_AFTER_MS = 2000;

const requestIds = new WeakMap<object, string | undefined>();

/** The `X-Request-Id` that came with a success or a stream, for an error that is found in it later. */
export const requestIdOf = (answer: object) => requestIds.get(answer);

function noteRequestId<Answer extends object>(answer: Answer, headers: Headers): Answer {
  requestIds.set(answer, readRequestId(headers));
  return answer;
}

const readRequestId = (headers: Headers) => headers.get("x-request-id") ?? undefined;

/** One credential at one deployment. */
export class Connection {
  readonly #url: string;
  readonly #key: string;
  readonly #throttle = new Throttle();
  #clockOffsetMs = 0;
  /** An answer that the server may have held does not count: it gives the time only to within that wait. */
  #knowsClock = false;

  constructor(url: string, key: string) {
    // What fetch cannot send would look like a network fault, and be retried for ever.
    if (!/^https?:\/\/[^\s@?#]+$/i.test(String(url).trim())) {
      throw new TypeError("url must be like https://quotes.example.com, with no password, query or fragment.");
    }
    if (typeof key !== "string" || !/^[\x21-\x7e]+$/.test(key.trim())) throw new TypeError("key must be an API key.");
    this.#url = new URL(url).href.replace(/\/+$/, "");
    this.#key = key.trim();
  }

  /** A time of this machine's, moved as little as makes its clock agree with the server's answers. */
  serverTime(local = Date.now()): number {
    return local + this.#clockOffsetMs;
  }

  /** Resolves once the server has answered something without a wait, or the signal has ended the waiting. */
  async learnClock(retrying: RetryOptions): Promise<void> {
    const ask = async (allowance: Allowance) => {
      const answer = this.#knowsClock || (await this.attempt({ method: "GET", path: "/v1/me" }, allowance));
      // A 503 of the API's own tells the time too.
      return this.#knowsClock || answer;
    };
    if (!this.#knowsClock) await persist(ask, retrying).catch(() => {});
  }

  /** Retries until it has an answer, and throws a refusal. */
  async read<Answer>(path: string, retrying: RetryOptions, waitSeconds = 0): Promise<Answer> {
    const request = { method: "GET", path, waitSeconds } as const;
    const answer = await persist((allowance) => this.attempt<Answer>(request, allowance), retrying);
    if (answer instanceof RefusedError) throw answer;
    return answer;
  }

  /** Makes one attempt, which may send the request more than once. `onSend` is called before each copy. */
  attempt<Answer>(
    request: ApiRequest,
    { timeoutMs, signal }: Allowance,
    onSend?: () => void,
  ): Promise<Answer | RefusedError | Again> {
    const json = request.body ? JSON.stringify(request.body) : null;
    const waitMs = (request.waitSeconds ?? 0) * 1000;
    const silenceMs = json && json.length > MAX_SMALL_BODY_LENGTH ? null : Math.max(SILENCE_MS, waitMs + 1000);
    const send = () =>
      hedge(
        (copy, onProgress) => {
          onSend?.();
          return this.#send<Answer>(request, json, copy, onProgress);
        },
        { timeoutMs: timeoutMs + waitMs, silenceMs, signal },
      );
    const unlessAborted = async () => (signal?.aborted ? new Again("aborted before it was sent") : send());
    return this.#throttle.run(request, json?.length ?? 0, signal, unlessAborted);
  }

  /** Only a whole answer with the API's own mark counts: a proxy's says nothing of the outcome. */
  async #send<Answer>(
    { method, path, idempotencyKey, waitSeconds = 0 }: ApiRequest,
    json: string | null,
    signal: AbortSignal,
    onProgress: () => void,
  ): Promise<Answer | RefusedError | Again> {
    try {
      const sentAt = Date.now();
      const response = await fetch(this.#url + path, {
        method,
        headers: {
          authorization: `Bearer ${this.#key}`,
          ...(json && { "content-type": "application/json" }),
          ...(idempotencyKey && { "idempotency-key": quotedIfList(idempotencyKey) }),
          ...(waitSeconds > 0 && { prefer: `wait=${waitSeconds}` }),
        },
        body: json,
        // Following a redirect can turn a POST into a GET, whose answer would pass for a success.
        redirect: "manual",
        // A browser's cache holds a GET back while another for the same URL is unanswered.
        cache: "no-store",
        signal,
      });
      const { status, headers } = response;
      const answer = parseObject(await readText(response, onProgress));
      const isSuccess = response.ok && headers.has(MARK) && answer !== undefined;
      if (isProblem(status, answer) || isSuccess) {
        // The answer to a tick has the time to the millisecond. The header is cut to whole seconds.
        if (answer.serverTime) this.#setClock(answer.serverTime, 1, sentAt);
        else this.#setClock(headers.get("date"), 1000, sentAt);
        this.#knowsClock ||= waitSeconds === 0;
      }

      return isSuccess ? noteRequestId(answer, headers) : this.#failure(response, answer);
    } catch (error) {
      return new Again(causeOf(error));
    }
  }

  /** Makes one attempt to open a stream of server-sent events. The signal ends the stream too. */
  openStream(path: string, signal: AbortSignal): Promise<Opened> {
    return this.#open(path, EVENT_STREAM, signal);
  }

  /** Makes one attempt to begin an export. It sends one copy, since each takes up room on the server. */
  async openCsv(path: string, { timeoutMs, signal }: Allowance): Promise<Opened> {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), timeoutMs);
    const stopListening = onAbort(signal, () => attempt.abort());
    const opened = await this.#open(path, "text/csv", attempt.signal);
    clearTimeout(timer);
    stopListening();
    return opened instanceof Again && attempt.signal.aborted ? new Again("no answer in time", "timed_out") : opened;
  }

  async #open(path: string, accept: string, signal: AbortSignal): Promise<Opened> {
    try {
      const response = await fetch(this.#url + path, {
        headers: { authorization: `Bearer ${this.#key}`, accept },
        redirect: "manual",
        cache: "no-store",
        signal,
      });
      const { ok, headers, body } = response;
      if (ok && body && headers.has(MARK) && headers.get("content-type")?.startsWith(accept))
        return noteRequestId(body, headers);
      return this.#failure(response, parseObject(await response.text()));
    } catch (error) {
      return new Again(causeOf(error));
    }
  }

  /** What to make of an answer that is no success. */
  #failure({ status, headers }: Response, answer: unknown): RefusedError | Again {
    const askedMs = this.#retryAfterMs(headers.get("retry-after") ?? "");
    if (isProblem(status, answer)) {
      const requestId = readRequestId(headers);
      if (status < 500 && status !== 429) return new RefusedError(answer, requestId);
      return new Again(`${status} ${answer.code}`, "failed", Math.min(askedMs, MAX_RETRY_AFTER_MS), requestId);
    }
    const reason = `a ${status} that ${headers.has(MARK) ? "cannot be read" : "is not from firmquote"}`;
    return new Again(reason, "failed", Math.min(askedMs, MAX_FOREIGN_RETRY_AFTER_MS));
  }

  /** The server read its clock at some time between sending and now. */
  #setClock(reading: string | null, precisionMs: number, sentAt: number): void {
    const time = Date.parse(reading ?? "");
    if (!time) return;
    this.#clockOffsetMs = Math.min(Math.max(this.#clockOffsetMs, time - Date.now()), time + precisionMs - sentAt);
  }

  #retryAfterMs(header: string): number {
    return /^\d+$/.test(header) ? Number(header) * 1000 : Math.max(0, Date.parse(header) - this.serverTime() || 0);
  }
}

function isProblem(status: number, answer: unknown): answer is Problem {
  const { type, code } = Object(answer);
  return status >= 400 && type === `urn:firmquote:problem:${code}`;
}

/** The server reads a bare `7,7` as two copies of the key `7`. */
const quotedIfList = (key: string) => (/^[^"].*,/.test(key.trim()) ? JSON.stringify(key.trim()) : key);

/** Tells of each chunk, so that a long answer on a slow line is not taken for silence. */
async function readText({ body }: Response, onProgress: () => void): Promise<string> {
  if (!body) return "";
  const reader = body.getReader();
  const utf8 = new TextDecoder();
  let text = "";
  while (true) {
    onProgress();
    const { done, value } = await reader.read();
    if (done) return text + utf8.decode();
    text += utf8.decode(value, { stream: true });
  }
}

/** Gives nothing for text that is not a JSON object. */
function parseObject(text: string) {
  try {
    return text.trimStart().startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
