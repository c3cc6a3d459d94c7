import { once } from "node:events";
import { get } from "node:http";
import { createParser } from "eventsource-parser";

/** Opens a stream on a connection of its own. With `paused`, it reads nothing until `resume` is called. */
export async function openStream(caller, query = "", { edge, headers, paused = false } = {}) {
  const request = get(`${edge?.url ?? caller.origin()}/v1/events?${query}`, {
    agent: false,
    headers: { authorization: `Bearer ${caller.secret}`, accept: "text/event-stream", ...headers },
  });
  const [response] = await once(request, "response");
  request.on("error", () => {});
  const stream = {
    status: response.statusCode,
    headers: response.headers,
    messages: [],
    events: [],
    /** Resolves with whether the server ended it in good order. */
    ended: new Promise((resolve) => response.on("error", () => {}).on("close", () => resolve(response.complete))),
    resume: () => response.setEncoding("utf8").on("data", parser.feed),
    close: () => request.destroy(),
  };
  const parser = createParser({
    onEvent(message) {
      stream.messages.push(message);
      if (!message.event) stream.events.push(JSON.parse(message.data));
    },
  });
  if (!paused) stream.resume();
  return stream;
}
