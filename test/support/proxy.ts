import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy in front of a loopback server, which can be cut, frozen and slowed. Its `url` stands in for the server's. */
export async function startProxy(targetUrl) {
  const target = new URL(targetUrl);
  const sockets = new Set();
  const state = { cut: false, frozen: false, delayMs: 0 };

  function forward(from, to, direction) {
    sockets.add(from);
    let inOrder = Promise.resolve();
    function later(send) {
      const due = Date.now() + state.delayMs;
      inOrder = inOrder
        .then(() => due > Date.now() && new Promise((go) => setTimeout(go, due - Date.now())))
        .then(send);
    }
    from.on("data", (bytes) => {
      const verdict = proxy.inspect?.(bytes, direction, direction === "request" ? from : to);
      if (verdict !== "drop") later(() => to.write(bytes));
      if (verdict) from.destroy();
    });
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      later(() => to.destroySoon());
    });
    if (state.frozen) from.pause();
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (state.cut) return client.destroy();
    const upstream = connect({ host: "127.0.0.1", port: Number(target.port), noDelay: true });
    forward(client, upstream, "request");
    forward(upstream, client, "response");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const proxy = {
    url: Object.assign(new URL(targetUrl), { port: server.address().port }).href,
    /** If set, it sees each chunk, its direction and its client. To end that connection it returns "drop", or "last" to let the chunk through first. */
    inspect: undefined,
    /** Ends the connections that are open. */
    reset() {
      for (const socket of sockets) socket.destroy();
    },
    /** Ends them, and refuses new ones. */
    cut() {
      state.cut = true;
      proxy.reset();
    },
    /** Keeps them open, and passes nothing on. */
    freeze() {
      state.frozen = true;
      for (const socket of sockets) socket.pause();
    },
    delay(delayMs) {
      state.delayMs = delayMs;
    },
    heal() {
      Object.assign(state, { cut: false, frozen: false, delayMs: 0 });
      for (const socket of sockets) socket.resume();
    },
    async close() {
      proxy.cut();
      await once(server.close(), "close");
    },
  };
  return proxy;
}
