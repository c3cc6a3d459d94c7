import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { request as send } from "undici";

/**
 * An HTTP proxy in front of an edge. Its `handle` may be set to a function of an exchange:
 * `{method, path, headers, text, forward(), reply(answer), reset(), response, socket}`.
 * By default it passes each request on.
 */
export async function startHttpProxy(target) {
  const server = createServer(async (request, response) => {
    const { method, url: path } = request;
    const { host, connection, ...headers } = request.headers;
    const exchange = {
      method,
      path,
      headers,
      response,
      socket: request.socket,
      async forward() {
        const answer = await send(target + path, { method, headers, body: exchange.text || undefined });
        const { "transfer-encoding": _, ...kept } = answer.headers;
        return { status: answer.statusCode, headers: kept, body: await buffer(answer.body) };
      },
      reply: ({ status = 200, headers, body }) => response.writeHead(status, headers).end(body),
      reset: () => request.socket.destroy(),
    };
    try {
      exchange.text = String(await buffer(request));
      proxy.seen.push(exchange);
      await (proxy.handle ?? pass)(exchange);
    } catch {
      exchange.reset();
    }
  });
  server.keepAliveTimeout = 600_000;
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");

  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    handle: undefined,
    seen: [],
    /** Gives the next requests to these handlers, one each, and passes on the rest. */
    script(...handlers) {
      proxy.seen = [];
      proxy.handle = (exchange) => (handlers.shift() ?? pass)(exchange);
    },
    close() {
      server.closeAllConnections();
      return once(server.close(), "close");
    },
  };
  return proxy;
}

export const pass = async ({ forward, reply }) => reply(await forward());
export const loseRequest = ({ reset }) => reset();
export const loseAnswer = ({ forward, reset }) => forward().then(reset);
export const hold = () => {};

/** The header by which the client knows an answer of the API. */
export const MARK = { "firmquote-api": "1" };

/** Answers as the API refuses. */
export const refuseWith =
  (status, code, headers) =>
  ({ reply }) =>
    reply({ status, headers, body: JSON.stringify({ type: `urn:firmquote:problem:${code}`, code, detail: code }) });
