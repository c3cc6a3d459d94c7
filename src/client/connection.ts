import { messageOf, RefusedError } from "./errors.ts";
import { Again, type Allowance, type Patience, persist } from "./retry.ts";

export interface ApiRequest {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  body?: object;
  idempotencyKey?: string;
  /** How long the server may hold it. */
  waitSeconds?: number;
}

/** Every success of the API has one of these fields. A gateway's own `{"ok": true}` has none. */
const MARKS = ["id", "quoteId", "results", "data", "quotes", "cancelled", "symbol", "url", "role"];

/** One credential at one deployment. */
export class Connection {
  readonly #url: string;
  readonly #key: string;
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
  async learnClock(patience: Patience): Promise<void> {
    if (!this.#knowsClock) await this.read("/v1/me", patience).catch(() => {});
  }

  /** Retries until it has an answer, and throws a refusal. */
  async read<Answer>(path: string, patience: Patience, waitSeconds = 0): Promise<Answer> {
    const request = { method: "GET", path, waitSeconds } as const;
    const answer = await persist((allowance) => this.attempt<Answer>(request, allowance), patience);
    if (answer instanceof RefusedError) throw answer;
    return answer;
  }

  /** Sends a request once. Only a whole answer in the API's own form counts: a proxy's says nothing of the outcome. */
  async attempt<Answer>(request: ApiRequest, { timeoutMs, signal }: Allowance): Promise<Answer | RefusedError | Again> {
    const { method, path, body, idempotencyKey, waitSeconds = 0 } = request;
    const ending = new AbortController();
    const end = () => ending.abort();
    const timer = setTimeout(end, timeoutMs + waitSeconds * 1000);
    signal?.addEventListener("abort", end);
    try {
      const sentAt = Date.now();
      const response = await fetch(this.#url + path, {
        method,
        headers: {
          authorization: `Bearer ${this.#key}`,
          ...(body && { "content-type": "application/json" }),
          ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
          ...(waitSeconds > 0 && { prefer: `wait=${waitSeconds}` }),
        },
        body: body ? JSON.stringify(body) : null,
        // Following one can turn a POST into a GET, whose answer would pass for a success.
        redirect: "manual",
        signal: ending.signal,
      });
      const { status, headers } = response;
      const answer = parseObject(await response.text());
      const isProblem = status >= 400 && answer.type === `urn:firmquote:problem:${answer.code}`;
      const isSuccess = status === 202 ? answer.status === "pending" : response.ok && MARKS.some((m) => m in answer);
      if (isProblem || isSuccess) {
        this.#setClock(headers.get("date"), sentAt);
        this.#knowsClock ||= waitSeconds === 0;
      }

      if (isSuccess) return answer;
      if (isProblem && status < 500 && status !== 429) return new RefusedError(answer);
      const reason = isProblem ? `${status} ${answer.code}` : `a ${status} that is not from firmquote`;
      return new Again(reason, "failed", this.#retryAfterMs(headers.get("retry-after") ?? ""));
    } catch (error) {
      if (ending.signal.aborted) return new Again("no answer in time", "timed_out");
      return new Again(messageOf((error instanceof Error && error.cause) || error) || "no connection");
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
    }
  }

  /** The header is cut to whole seconds, and was written at some time between sending and now. */
  #setClock(header: string | null, sentAt: number): void {
    const date = Date.parse(header ?? "");
    if (date) this.#clockOffsetMs = Math.min(Math.max(this.#clockOffsetMs, date - Date.now()), date + 1000 - sentAt);
  }

  #retryAfterMs(header: string): number {
    return /^\d+$/.test(header) ? Number(header) * 1000 : Math.max(0, Date.parse(header) - this.serverTime() || 0);
  }
}

function parseObject(text: string) {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}
