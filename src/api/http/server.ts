import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { messageOf, SetupError } from "../../platform/errors.ts";
import type { Running } from "../../platform/every.ts";
import { within } from "../../platform/time.ts";
import { assignRequestId } from "./correlation.ts";

/** Above the idle time-out of common proxies, which would otherwise reuse a connection just as we close it. */
const KEEP_ALIVE_MS = 620_000;
/** How long requests in hand may take to finish once the server is closing. */
const DRAIN_MS = 6000;
/** Connections waiting to be accepted. Partners open them in bursts. */
const BACKLOG = 4096;

type Fetch = Parameters<typeof getRequestListener>[0];

/** `setting` names the port's setting, for the message when it cannot be used. */
export async function listen(fetch: Fetch, host: string, port: number, setting: string) {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, getRequestListener(fetch));
  server.prependListener("request", assignRequestId);
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
  } catch (error) {
    throw new SetupError(`Cannot listen on ${host}:${port} (${messageOf(error)}). Change HOST or ${setting}.`);
  }
  const running: Running = {
    async close() {
      // Each connection ends with the answer that it is waiting for.
      server.prependListener("request", (_, response) => response.setHeader("connection", "close"));
      const idle = setInterval(() => server.closeIdleConnections(), 100);
      await within(DRAIN_MS, once(server.close(), "close"));
      clearInterval(idle);
      server.closeAllConnections();
    },
  };
  return { ...running, url: originOf(host, (server.address() as AddressInfo).port) };
}

export function originOf(host: string, port: number): string {
  if (host === "0.0.0.0" || host === "::") return `http://localhost:${port}`;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
