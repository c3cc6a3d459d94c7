import type { Context } from "hono";
import type { Caller } from "../access/caller.ts";
import { scoped, sees } from "../access/visibility.ts";
import { withToken } from "../books/quotes/token.ts";
import type { AwaitedRequests } from "../books/requests/awaited.ts";
import { type QuoteRequest, QuoteRequestSchema, REQUEST_STATUSES } from "../books/requests/request.ts";
import { findRequests, listRequests, withQuotes } from "../books/requests/store.ts";
import { placeRequest } from "../commands/orders.ts";
import type { Turn } from "../platform/lanes.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { found } from "../platform/refusal.ts";
import * as field from "../platform/schema/fields.ts";
import { order, page, pagingById } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import type { Signer } from "../platform/signer.ts";
import type { Api } from "./http/api.ts";
import { preferredWaitMs } from "./http/prefer.ts";
import { respond } from "./http/respond.ts";
import type { HttpEnv } from "./http/route.ts";

const tag = "Requests";
const prefer = "`wait=N` waits up to N seconds (at most 30) while the request is `open`.";

interface Needs {
  postgres: Postgres;
  signer: Signer;
  awaited: AwaitedRequests;
}

export function requestRoutes(api: Api, { postgres, signer, awaited }: Needs): void {
  const show = (caller: Caller, request: QuoteRequest) =>
    caller.role === "ops" ? request : { ...request, quotes: request.quotes.map((quote) => withToken(signer, quote)) };

  /** Waits while the request is open, for as long as its caller asked. */
  async function onceAnswered({ c, caller, turn }: { c: Context<HttpEnv>; caller: Caller; turn: Turn }, id: string) {
    const deadline = Date.now() + preferredWaitMs(c.req.header("prefer"), 0);
    while (true) {
      const [stored] = await turn(() => withQuotes(postgres, findRequests([id])));
      const request = show(caller, found(stored && sees(caller, stored.counterpartyId) && stored, "request"));
      const changed =
        request.status === "open" && (await awaited.change(request, deadline - Date.now(), c.req.raw.signal));
      // The key may have been revoked during the wait.
      await api.authorize(c, [caller.role]);
      if (!changed) return JSON.stringify(request);
    }
  }

  api.command(
    placeRequest,
    {
      tag,
      summary: "Ask for a quote",
      description: "It binds nobody, and lasts 5 minutes unless it says otherwise. A repeat shows it as it is now.",
      method: "post",
      path: "/v1/requests",
      prefer,
      answers: { 201: QuoteRequestSchema },
      problems: ["wrong_state", "halted"],
    },
    (request, json) => onceAnswered(request, JSON.parse(json)),
  );

  api.route(
    {
      name: "getRequest",
      tag,
      summary: "Read a request, with its live quotes",
      method: "get",
      path: "/v1/requests/{id}",
      roles: ["desk", "ops", "counterparty"],
      params: field.object({ id: field.uuid }),
      prefer,
      answers: { 200: QuoteRequestSchema },
    },
    async (request) => respond(200, await onceAnswered(request, request.params.id)),
  );

  api.read(
    {
      name: "listRequests",
      tag,
      summary: "List requests, oldest first",
      method: "get",
      path: "/v1/requests",
      roles: ["desk", "ops", "counterparty"],
      query: field.object({
        status: field.word(REQUEST_STATUSES).optional(),
        counterpartyId: field.counterpartyId.optional(),
        order,
        ...pagingById,
      }),
      answers: { 200: pageOf(QuoteRequestSchema) },
    },
    async ({ query, caller }) => {
      const requests = await withQuotes(postgres, listRequests(scoped(caller, query)));
      return page(
        requests.map((request) => show(caller, request)),
        query.limit,
        ({ id }) => id,
      );
    },
  );
}
