import { Webhook } from "standardwebhooks";

/** Sends a call as a transcript holds it. */
export async function send(url, { method, path, secret, key, headers, body }) {
  const response = await fetch(url + path, {
    method,
    headers: {
      ...(secret && { authorization: `Bearer ${secret}` }),
      ...(key && { "idempotency-key": key }),
      ...headers,
    },
    body: body && JSON.stringify(body),
  });
  const replayed = response.headers.has("idempotent-replayed");
  return { status: response.status, replayed, text: await response.text() };
}

/** Makes calls, and keeps all but those marked `once`. */
export class Recorder {
  #calls = [];
  #keys = 0;

  constructor(url) {
    this.url = url;
  }

  newKey = () => `key-${this.#keys++}`;

  /** Throws unless the answer has this status, or with none given is a success. */
  async call(call, status, url = this.url) {
    const answer = await send(url, call);
    if (status ? answer.status !== status : answer.status >= 300) throw new Error(`${call.path}: ${answer.text}`);
    if (!call.once) this.#calls.push(call);
    return JSON.parse(answer.text);
  }

  /** Someone's calls. A change gets a new key unless it is given one. */
  as(secret) {
    const change =
      (method) =>
      (path, body, { status, once, key = this.newKey() } = {}) =>
        this.call({ method, path, secret, key, body, once }, status);
    const accept = (body, wait) => {
      const path = body.accepts ? "/v1/accepts/batch" : "/v1/accepts";
      return { method: "POST", path, secret, headers: { prefer: `wait=${wait}` }, body };
    };
    return {
      secret,
      post: change("POST"),
      put: change("PUT"),
      delete: change("DELETE"),
      get: (path, { status, once } = {}) => this.call({ method: "GET", path, secret, once }, status),
      accept: (body) => this.call(accept(body, 30)),
      /** For an accept that is to stay undecided. `url` names another edge. */
      leaveAccept: (body, url) => this.call({ ...accept(body, 0), once: true }, body.accepts ? undefined : 202, url),
    };
  }

  /** Each call, with what the release answers to a repeat of it now. A later release must answer the same. */
  async repeatAll() {
    const calls = [];
    for (const call of this.#calls) calls.push({ ...call, answer: await send(this.url, call) });
    return calls;
  }
}

export function relayed(relay, body) {
  const time = new Date();
  const headers = {
    "webhook-id": "msg_1",
    "webhook-timestamp": String(Math.floor(time / 1000)),
    "webhook-signature": new Webhook(relay.secret).sign("msg_1", time, JSON.stringify(body)),
  };
  return { method: "POST", path: `/v1/relays/${relay.id}/accepts`, headers, body };
}
