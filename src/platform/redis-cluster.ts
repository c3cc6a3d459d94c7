import { createConnection, isIP } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { AbstractConnector, type RedisOptions } from "ioredis";

// A cluster of one shard is used as one Redis. After a failover, the old primary answers `MOVED slot host:port`, and
// a cluster's name may lead to any of its nodes. So a connection has to go where that answer points.

const MOVED = /^MOVED \d+ (?<host>\S*):(?<port>\d+)$/;

export const isMoved = (error: unknown) => error instanceof Error && MOVED.test(error.message);

interface Node {
  /** Empty where the cluster announces no host, which means the one in the URL. */
  host: string;
  port: number;
}

/** Gives a `Connector` for ioredis, and the function that tells it of error replies. Reconnecting is the caller's. */
export function redirects(): { Connector: RedisOptions["Connector"]; hear(error: Error): void } {
  let primary: Node | undefined;

  class Connector extends AbstractConnector {
    readonly #options: RedisOptions;
    #lastTried: Node | undefined;

    constructor(options: unknown) {
      super((options as RedisOptions).disconnectTimeout ?? 0);
      this.#options = options as RedisOptions;
    }

    /** Tries the last known primary and the URL's address by turns, since either may be gone for good. */
    async connect() {
      const node = this.#lastTried === primary ? undefined : primary;
      this.#lastTried = node;
      const { host, port = 6379, family, tls } = this.#options;
      const address = { host: node?.host || host, port: node?.port ?? port, family };
      // A node that is announced by its IP address must have a certificate for the URL's name.
      const name = node?.host && !isIP(node.host) ? { servername: node.host } : {};
      this.stream = tls
        ? connectTls({ ...address, ...(tls as ConnectionOptions), ...name })
        : createConnection(address);
      return this.stream.once("error", (error) => {
        this.firstError = error;
      });
    }
  }

  function hear({ message }: Error): void {
    const moved = MOVED.exec(message)?.groups;
    if (moved) primary = { host: moved.host ?? "", port: Number(moved.port) };
  }

  return { Connector, hear };
}
