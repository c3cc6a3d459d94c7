import { promises as dns, type LookupAddress } from "node:dns";
import http from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import { assertDefined, messageOf } from "../../platform/errors.ts";
import type { Running } from "../../platform/every.ts";
import { postJson } from "../../platform/post.ts";
import { isPublicAddress, privateReason } from "./address.ts";
import { retryAfterSeconds } from "./policy.ts";
import { signatureHeaders } from "./signature.ts";

/** The answer's body is only read to its end, so a longer body means a faulty receiver. */
const MAX_ANSWER_BYTES = 1024 * 1024;
const MAX_ERROR_LENGTH = 300;
/** We close an idle connection before common servers do, so that no attempt meets one that is closing. */
const KEEP_ALIVE = { keepAlive: true, timeout: 4000 };
const STOPPED = "The worker stopped before the answer came";

export interface Target {
  url: string;
  basicAuth: string | null;
  secret: string;
  allowPrivate: boolean;
}

/** What came of one attempt. It succeeded if there is no error. */
export interface Reply {
  responseStatus: number | null;
  error: string | null;
  /** How long the receiver asked to be left alone, or 0. */
  retryAfterSeconds: number;
}

/** Makes attempts over HTTP. It follows no redirect, and `close` aborts the attempts under way. */
export class WebhookSender implements Running {
  readonly #lookups = new Map<string, Promise<LookupAddress[]>>();
  // Pools of their own, so that a connection that skipped the check is never reused by a webhook that needs it.
  readonly #plain = new http.Agent({ ...KEEP_ALIVE, lookup: this.#lookup(() => true) });
  readonly #anywhere = new https.Agent({ ...KEEP_ALIVE, lookup: this.#lookup(() => true) });
  readonly #publicOnly = new https.Agent({ ...KEEP_ALIVE, lookup: this.#lookup(isPublicAddress) });
  #closed = false;

  constructor(private readonly timeoutMs: number) {}

  async send(target: Target, id: string, body: string): Promise<Reply> {
    const reply: Reply = { responseStatus: null, error: null, retryAfterSeconds: 0 };
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      const answer = await this.#post(target, id, body, signal);
      const status = assertDefined(answer.statusCode);
      reply.responseStatus = status;
      if (status === 429 || status === 503) {
        reply.retryAfterSeconds = retryAfterSeconds(String(answer.headers["retry-after"]), Date.now());
      }
      await drain(answer);
      if (status >= 300) reply.error = `HTTP ${status}${status < 400 ? ": redirects are not followed" : ""}`;
    } catch (error) {
      const ended = signal.aborted ? `No full answer within ${this.timeoutMs / 1000} s` : messageOf(error);
      const cause = this.#closed ? STOPPED : ended;
      // A TLS error can quote the receiver's certificate, and Postgres stores no NUL.
      reply.error = cause.replace(/\p{Cc}/gu, " ").slice(0, MAX_ERROR_LENGTH);
    }
    return reply;
  }

  #post({ url, basicAuth, secret, allowPrivate }: Target, id: string, body: string, signal: AbortSignal) {
    // An address in the URL is connected to without a look-up, so it is judged here.
    const reason = !allowPrivate && privateReason(new URL(url));
    if (reason) throw new Error(`The URL ${reason}, which needs allowPrivate`);
    if (this.#closed) throw new Error(STOPPED);
    const anywhere = url.startsWith("https:") ? this.#anywhere : this.#plain;
    return postJson(url, {
      agent: allowPrivate ? anywhere : this.#publicOnly,
      headers: {
        ...(basicAuth && { authorization: `Basic ${basicAuth}` }),
        ...signatureHeaders(secret, id, body, new Date()),
      },
      body,
      signal,
    });
  }

  /** The socket connects to the very addresses that were judged, so a name cannot change its answer in between. */
  #lookup(allows: (address: string) => boolean): LookupFunction {
    return (hostname, { all }, callback) => {
      this.#resolve(hostname).then(
        (addresses) => {
          if (!addresses.every(({ address }) => allows(address))) {
            return callback(new Error(`${hostname} resolves to a private address, which needs allowPrivate`), []);
          }
          const { address, family } = assertDefined(addresses[0]);
          callback(null, all ? addresses : address, family);
        },
        (error) => callback(error, []),
      );
    };
  }

  /** Node has few threads for look-ups, so a slow name must take only one of them. */
  #resolve(hostname: string): Promise<LookupAddress[]> {
    const lookup =
      this.#lookups.get(hostname) ?? dns.lookup(hostname, { all: true }).finally(() => this.#lookups.delete(hostname));
    this.#lookups.set(hostname, lookup);
    return lookup;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const agent of [this.#plain, this.#anywhere, this.#publicOnly]) agent.destroy();
  }
}

async function drain(body: AsyncIterable<Buffer>): Promise<void> {
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) throw new Error("The answer is longer than 1 MiB");
  }
}
