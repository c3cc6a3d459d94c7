import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Stands for a host name. Pointing it at another server moves new connections, and leaves open ones where they are. */
export async function startAddress(firstUrl) {
  let target = new URL(firstUrl);
  const sockets = new Set();
  function forward(from, to) {
    sockets.add(from);
    from.on("error", () => {}).pipe(to);
    from.on("close", () => {
      sockets.delete(from);
      to.destroy();
    });
  }
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: Number(target.port), noDelay: true });
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: Object.assign(new URL(firstUrl), { port: server.address().port }).href,
    pointAt({ url }) {
      target = new URL(url);
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
