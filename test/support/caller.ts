import { randomUUID } from "node:crypto";
import { request } from "undici";

/** Someone with a key. `origin` says where to send a call that names no edge. */
export class Caller {
  constructor(origin, secret, fields = {}) {
    Object.assign(this, fields, { origin, secret });
  }

  /**
   * Options: `edge`, `headers`, `signal`, and `key`, the Idempotency-Key (a new one unless given; null for none).
   * A string or Buffer body goes as it is. It gives `{status, headers, text, body}`.
   */
  async call(method, path, body, { edge, headers, signal, key = method === "GET" ? null : randomUUID() } = {}) {
    const response = await request((edge?.url ?? this.origin()) + path, {
      method,
      signal,
      headers: {
        ...(this.secret && { authorization: `Bearer ${this.secret}` }),
        ...(key !== null && { "idempotency-key": key }),
        ...headers,
      },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.body.text();
    const isJson = /json/.test(response.headers["content-type"]);
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  get = (path, options) => this.call("GET", path, undefined, options);
  post = (path, body, options) => this.call("POST", path, body, options);
  put = (path, body, options) => this.call("PUT", path, body, options);
  delete = (path, options) => this.call("DELETE", path, undefined, options);

  /** Waits as long as the server allows, unless `wait` says otherwise, so that a busy machine gives no 202. */
  accept({ token }, { wait = 30, reference, metadata, ...options } = {}) {
    return this.post(
      "/v1/accepts",
      { token, reference, metadata },
      { headers: { prefer: `wait=${wait}` }, ...options },
    );
  }

  acceptBatch(quotes, { wait = 30, ...options } = {}) {
    const accepts = quotes.map(({ token }) => ({ token }));
    return this.post("/v1/accepts/batch", { accepts }, { headers: { prefer: `wait=${wait}` }, ...options });
  }

  poll({ id }, { wait = 0, ...options } = {}) {
    return this.get(`/v1/accepts/${id}`, { headers: { prefer: `wait=${wait}` }, ...options });
  }
}

/** The body of an answer that has to be a success. */
export async function ok(call) {
  const { status, text, body } = await call;
  if (status >= 300) throw new Error(`Expected a success, and got ${status}: ${text}`);
  return body;
}
