import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface Loopback {
  url: string;
  hangUp(): void;
  close(): void;
}

/** Serves HTTP on a free loopback port. A request whose handler fails loses its connection. */
export async function serve(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<Loopback> {
  // An idle connection is never closed, since that would be a fault that no seed chose.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    hangUp: () => server.closeAllConnections(),
    close: () => server.close().closeAllConnections(),
  };
}

/** Sends the first half of a text, and then drops the connection. */
export function sendHalf(to: Pick<ServerResponse, "write" | "socket">, whole: string): void {
  to.write(whole.slice(0, whole.length / 2), () => to.socket?.destroy());
}
