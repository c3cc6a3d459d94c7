import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll } from "vitest";

/** A webhook receiver that lasts as long as the test file. It answers with what `reply` makes of each body. */
export async function startReceiver(reply = () => [200, ""]) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => []);
    const body = Buffer.concat(chunks).toString();
    bodies.push(body);
    const [status, text] = reply(body, request);
    response.writeHead(status).end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/events`, bodies };
}
