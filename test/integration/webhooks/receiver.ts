import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { ok } from "../../support/caller.ts";

/** A loopback server that keeps what it is sent. Set `answer` to change how it replies. */
export async function startReceiver(answer = status(204)) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => null);
    if (body === null) return;
    const { headers, url } = request;
    receiver.requests.push({ headers, url, body, event: JSON.parse(body), at: Date.now() });
    receiver.answer(response, receiver.requests.at(-1));
  });
  server.on("connection", () => receiver.connections++).on("clientError", (_, socket) => socket.destroy());
  // Otherwise it could close an idle connection just as an attempt is sent on it.
  server.keepAliveTimeout = 600_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const receiver = {
    port,
    url: `http://127.0.0.1:${port}/hook`,
    answer,
    requests: [],
    connections: 0,
    eventIds: () => new Set(receiver.requests.map(({ event }) => event.id)),
    async close() {
      server.close().closeAllConnections();
    },
  };
  return receiver;
}

export const status = (code, headers) => (response) => response.writeHead(code, headers).end();

export const hang = () => {};

/** A new counterparty with a webhook for its new quotes, to a new receiver. Both are removed when the test ends. */
export async function subscribe(deployment, { onTestFinished }, answer, fields = () => ({})) {
  const [owner, receiver] = await Promise.all([deployment.counterparty(), startReceiver(answer)]);
  const webhook = await ok(
    deployment.desk.post("/v1/webhooks", {
      url: receiver.url,
      counterpartyId: owner.id,
      types: ["quote.issued"],
      allowPrivate: true,
      ...fields(receiver),
    }),
  );
  const path = `/v1/webhooks/${webhook.id}`;
  onTestFinished(async () => {
    await deployment.desk.delete(path);
    await receiver.close();
  });
  return {
    ...webhook,
    owner,
    receiver,
    path,
    read: () => ok(deployment.desk.get(path)),
    deliveries: async (query = "") => (await ok(deployment.desk.get(`${path}/deliveries?limit=1000&${query}`))).data,
    /** Moves every time that is stored for it into the past. */
    async elapse(interval) {
      await deployment.sql(
        `with webhook as (
          update webhooks set failing_since = failing_since - $2::interval, resting_until = resting_until - $2::interval
          where id = $1 returning id
        )
        update webhook_deliveries set due_at = due_at - $2::interval, first_attempt_at = first_attempt_at - $2::interval,
          last_attempt_at = last_attempt_at - $2::interval
        where webhook_id = (select id from webhook)`,
        webhook.id,
        interval,
      );
    },
  };
}
