import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import { HonoAdapter } from "@bull-board/hono";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Queue } from "bullmq";
import type { Api } from "../http/api.ts";
import { readBytes } from "../http/body.ts";

export const BOARD_PATH = "/ops/queues";

const OUTSIDE_LINK = /<link href="https:[^>]*>/g;

export function boardRoutes({ app }: Api, queues: Queue[]): void {
  const serverAdapter = new HonoAdapter(serveStatic).setBasePath(BOARD_PATH);
  createBullBoard({
    queues: queues.map((queue) => new BullMQAdapter(queue)),
    serverAdapter,
    options: { uiConfig: { boardTitle: "firmquote", miscLinks: [{ text: "Overview", url: "/ops" }] } },
  });

  app.get(`${BOARD_PATH}/`, (c) => c.redirect(BOARD_PATH));
  app.use(`${BOARD_PATH}/*`, async (c, next) => {
    // Bull Board would read a body of any size.
    if (c.req.method !== "GET") await readBytes(c);
    await next();
    // Its page asks Google for fonts, and has no option not to.
    if (c.res.headers.get("content-type")?.startsWith("text/html")) {
      c.res = new Response((await c.res.text()).replace(OUTSIDE_LINK, ""), c.res);
    }
  });
  app.route(BOARD_PATH, serverAdapter.registerPlugin());
}
