import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { freePort } from "../../../src/dev/ports.ts";
import { markOf } from "../../../src/dev/processes.ts";
import { startServer } from "../../../src/dev/server.ts";
import { until } from "./until.ts";

export const NAME = "books";

/** One command, on a connection of its own. */
async function command({ url, tls }, ...args) {
  const options = { lazyConnect: true, enableReadyCheck: false, retryStrategy: null, commandTimeout: 2000, tls };
  const redis = new Redis(url, options).on("error", () => {});
  try {
    await redis.connect();
    return await redis.call(...args);
  } finally {
    if (redis.status !== "end") redis.disconnect();
  }
}

/** A Redis, or with `--sentinel` a Sentinel: they are one program. Both rewrite their configuration as roles change. */
async function startNode(password, lines, certificate, ...flags) {
  const [dir, port] = [mkdtempSync(join(tmpdir(), "firmquote-redis-")), await freePort()];
  const [file, mark] = [join(dir, "redis.conf"), markOf(dir)];
  const ports = certificate
    ? ["port 0", `tls-port ${port}`, "tls-replication yes", "tls-auth-clients no", ...tlsFiles(certificate)]
    : [`port ${port}`];
  const common = ["bind 127.0.0.1", `dir "${dir}"`, `requirepass ${password}`, `proc-title-template "{title} ${mark}"`];
  writeFileSync(file, [...ports, ...common, ...lines].join("\n"), { mode: 0o600 });
  const url = `redis://:${password}@127.0.0.1:${port}`;
  const tls = certificate && { ca: readFileSync(certificate.cert) };
  const server = await startServer({
    url,
    program: "redis-server",
    args: [file, ...flags],
    mark,
    logFile: join(dir, "server.log"),
    folders: [dir],
    ping: () => command({ url, tls }, "PING"),
  });
  return Object.assign(server, { port, command: (...args) => command({ url, tls }, ...args) });
}

const tlsFiles = ({ cert, key }) => [`tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${cert}`];

/** A primary, a replica and three Sentinels. The Sentinels have a password of their own. */
export class SentinelGroup {
  sentinels = [];

  static async start({ certificate } = {}) {
    const group = new SentinelGroup();
    const [password, sentinelPassword] = [randomBytes(16).toString("hex"), randomBytes(16).toString("hex")];
    const data = [`masterauth ${password}`, "appendonly yes", "appendfsync always", "repl-diskless-sync-delay 0"];
    group.primary = await startNode(password, data, certificate);
    group.replica = await startNode(password, [...data, `replicaof 127.0.0.1 ${group.primary.port}`], certificate);
    await group.#replicating();

    const watching = [
      `sentinel monitor ${NAME} 127.0.0.1 ${group.primary.port} 2`,
      `sentinel auth-pass ${NAME} ${password}`,
      `sentinel down-after-milliseconds ${NAME} 2000`,
      `sentinel failover-timeout ${NAME} 3000`,
    ];
    for (let n = 0; n < 3; n++) {
      group.sentinels.push(await startNode(sentinelPassword, watching, certificate, "--sentinel"));
      // By default they look at a server's role only every 10 s.
      await group.sentinels[n].command("SENTINEL", "DEBUG", "info-period", 1000, "publish-period", 1000);
    }
    const hosts = group.sentinels.map(({ port }) => `127.0.0.1:${port}`);
    group.url = `redis${certificate ? "s" : ""}+sentinel://:${password}@${hosts}/${NAME}?sentinelPassword=${sentinelPassword}`;
    await group.#watched();
    return group;
  }

  /** Asks for a planned switch. */
  async switchOver() {
    await until("a Sentinel starts the switch", () => this.sentinels[0].command("SENTINEL", "FAILOVER", NAME));
  }

  /** Resolves once the Sentinels have promoted the replica, and gives the old primary. */
  async promoted() {
    await until("the replica is promoted", async () => (await this.replica.command("ROLE"))[0] === "master");
    [this.primary, this.replica] = [this.replica, this.primary];
    return this.replica;
  }

  /** Until clients have been told. In a planned switch, the old primary serves them for a moment after the promotion. */
  async announced() {
    const names = async (sentinel) =>
      (await sentinel.command("SENTINEL", "MASTER", NAME)).includes(String(this.primary.port));
    await until("the switch is announced", async () => (await Promise.all(this.sentinels.map(names))).includes(true));
  }

  /** Brings the old primary back as the replica. The Sentinels would too, but only after several seconds. */
  async rejoin() {
    this.replica.signal("SIGCONT");
    await this.replica.start();
    await this.replica.command("REPLICAOF", "127.0.0.1", this.primary.port);
    await this.#replicating();
    await this.#watched();
  }

  async close() {
    await Promise.all([...this.sentinels, this.primary, this.replica].map((server) => server.destroy()));
  }

  #replicating() {
    return until("the replica follows", async () => (await this.replica.command("ROLE"))[3] === "connected");
  }

  /** Until each Sentinel knows the other two, the primary, and a replica that it could promote. */
  async #watched() {
    const fields = (list) => Object.fromEntries(list.flatMap((name, i) => (i % 2 ? [] : [[name, list[i + 1]]])));
    for (const sentinel of this.sentinels) {
      await until("the Sentinels agree", async () => {
        const primary = fields(await sentinel.command("SENTINEL", "MASTER", NAME));
        const [replica] = (await sentinel.command("SENTINEL", "REPLICAS", NAME)).map(fields);
        const knowsPrimary = primary.port === String(this.primary.port) && primary.flags === "master";
        const knowsReplica = replica?.flags === "slave" && replica["role-reported"] === "slave";
        return knowsPrimary && knowsReplica && primary["num-other-sentinels"] === "2";
      });
    }
  }
}
