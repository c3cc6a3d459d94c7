import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import { HonoAdapter } from "@bull-board/hono";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Queue } from "bullmq";
import { bodyLimit } from "hono/body-limit";
import type { Api } from "../../api/http/api.ts";
import { assetRoute } from "../../api/http/asset.ts";
import { MAX_BODY_BYTES, tooLarge } from "../../api/http/body.ts";
import { refuse } from "../../api/http/respond.ts";
import { ACCEPT_QUEUE, AcceptJob } from "../../arrival/accepts/queue.ts";

const BOARD_PATH = "/ops/queues";

/** A job's title names this many of its quotes. The rest are in its data. */
const QUOTES_IN_TITLE = 2;
const OUTSIDE_LINK = /<link href="https:[^>]*>/g;

export function boardRoutes({ app }: Api, { queues }: { queues: Queue[] }): void {
  const serverAdapter = new HonoAdapter(serveStatic).setBasePath(BOARD_PATH);
  createBullBoard({
    queues: queues.map(adapt),
    serverAdapter,
    options: { uiConfig: { boardTitle: "firmquote", miscLinks: [{ text: "Overview", url: "../../ops" }] } },
  });

  app.get(`${BOARD_PATH}/`, (c) => c.redirect("../queues"));
  assetRoute(app, "/ops/board-base.js", new URL("bundle/board-base.js", import.meta.url), "text/javascript");
  // Bull Board would read a body of any size.
  app.use(`${BOARD_PATH}/*`, bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => refuse(tooLarge()) }));
  app.use(`${BOARD_PATH}/*`, async (c, next) => {
    await next();
    if (c.res.headers.get("content-type")?.startsWith("text/html")) {
      c.res = new Response(adaptPage(await c.res.text(), c.req.url), c.res);
    }
  });
  app.route(BOARD_PATH, serverAdapter.registerPlugin());
}

/**
 * Bull Board's page asks Google for fonts, and has no option not to. It also has one fixed base, while people reach it
 * both under a proxy's prefix and on an edge's own port: so it is given a relative one.
 */
function adaptPage(page: string, url: string): string {
  const toRoot = "../".repeat(new URL(url).pathname.split("/").length - 2);
  const base = `<base href="${toRoot}ops/queues/"><script defer src="../board-base.js"></script>`;
  return page.replace(OUTSIDE_LINK, "").replace(/<base [^>]*>/, base);
}

/**
 * Bull Board obliterates only a paused queue, and BullMQ then deletes the pause with the jobs, so waiting accepts would
 * trade. Here the action removes the jobs that are not running, and leaves the queue's settings alone.
 */
class PauseKeepingAdapter extends BullMQAdapter {
  constructor(private readonly jobs: Queue) {
    super(jobs);
  }

  override async obliterate(): Promise<void> {
    await this.jobs.drain(true);
    for (const state of ["completed", "failed"] as const) await this.jobs.clean(0, 0, state);
  }
}

function adapt(queue: Queue): BullMQAdapter {
  const adapter = new PauseKeepingAdapter(queue);
  // Bull Board folds a job's data away.
  if (queue.name === ACCEPT_QUEUE) adapter.setFormatter("name", titleOf);
  return adapter;
}

function titleOf({ name, data }: { name: string; data: unknown }): string {
  const quoteIds = AcceptJob.safeParse(data).data?.accepts.map(({ quoteId }) => quoteId);
  if (!quoteIds) return name;
  return `${name}: ${quoteIds.slice(0, QUOTES_IN_TITLE).join(", ")}${quoteIds.length > QUOTES_IN_TITLE ? ", …" : ""}`;
}
