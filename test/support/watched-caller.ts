import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { Caller } from "./caller.ts";

/**
 * A caller whose calls also have `written`, which resolves once the whole request is with the operating system. Each
 * call opens a connection, unless there is an `agent`. A body is parsed only when it is asked for.
 */
class WatchedCaller extends Caller {
  call(method, path, body, { edge, headers, signal, key = method === "GET" ? null : randomUUID() } = {}) {
    const sending = request((edge?.url ?? this.origin()) + path, {
      method,
      signal,
      agent: this.agent,
      headers: {
        ...(this.secret && { authorization: `Bearer ${this.secret}` }),
        ...(key !== null && { "idempotency-key": key }),
        ...headers,
      },
    });
    // A request that cannot be written fails its answer.
    const written = once(sending, "finish").catch(() => {});
    sending.on("error", () => {}).end(typeof body === "string" ? body : JSON.stringify(body));
    return Object.assign(answerTo(sending), { written });
  }
}

async function answerTo(sending) {
  const [response] = await once(sending, "response");
  const text = await textOf(response);
  let body;
  return {
    status: response.statusCode,
    headers: response.headers,
    text,
    get body() {
      if (/json/.test(response.headers["content-type"])) body ??= JSON.parse(text);
      return body;
    },
  };
}

export const watched = ({ origin, secret, id }, agent = false) => new WatchedCaller(origin, secret, { id, agent });
