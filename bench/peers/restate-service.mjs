// The handler that Restate calls: the baselines' transaction, inside ctx.run.
import { once } from "node:events";
import { createServer } from "node:http2";
import * as restate from "@restatedev/restate-sdk";
import { acceptOne, authenticator } from "../baselines/desk.mjs";

// The SDK calls this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const resolvers = {};
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
};

export async function serveRestate(pool, port) {
  const authenticate = authenticator(pool);
  const accept = (ctx, { token }) =>
    ctx.run("transaction", async () => {
      const counterparty = await authenticate(ctx.request().headers.get("authorization"));
      if (!counterparty) throw new restate.TerminalError("unauthorized", { errorCode: 401 });
      return acceptOne(pool, { token, counterparty });
    });
  const desk = restate.service({ name: "desk", handlers: { accept }, options: { journalRetention: 0 } });
  const logger = ({ level }, ...message) => ["warn", "error"].includes(level) && console.error(...message);
  const server = createServer(restate.createEndpointHandler({ services: [desk], logger }));
  await once(server.listen(port, "127.0.0.1"), "listening");
}
