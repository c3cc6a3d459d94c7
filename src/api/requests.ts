import type { Context } from "hono";
import type { Caller } from "../access/caller.ts";
import { scoped, sees } from "../access/visibility.ts";
import type { News } from "../books/events/news.ts";
import { withToken } from "../books/quotes/token.ts";
import { placeRequest } from "../books/requests/place.ts";
import { NewRequestBody, type QuoteRequest, QuoteRequestSchema, REQUEST_STATUSES } from "../books/requests/request.ts";
import { findRequests, listRequests, withQuotes } from "../books/requests/store.ts";
import { runChange } from "../commands/run.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import type { Transaction } from "../platform/postgres/transaction.ts";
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
  news: News;
}

export function requestRoutes(api: Api, { postgres, signer, news }: Needs): void {
  const show = (caller: Caller, request: QuoteRequest) =>
    caller.role === "ops" ? request : { ...request, quotes: request.quotes.map((quote) => withToken(signer, quote)) };

  async function find(caller: Caller, id: string): Promise<QuoteRequest> {
    const [request] = await withQuotes(postgres, findRequests([id]));
    return show(caller, found(request && sees(caller, request.counterpartyId) && request, "request"));
  }

  /** Waits while a request is open, for as long as its caller asked. */
  async function onceAnswered(c: Context<HttpEnv>, caller: Caller, first: QuoteRequest): Promise<string> {
    const deadline = Date.now() + preferredWaitMs(c.req.header("prefer"), 0);
    if (first.status !== "open" || Date.now() >= deadline) return JSON.stringify(first);
    // The first read came before this watch, so the request is read again before any wait.
    const watch = news.watch(first.counterpartyId);
    let request: QuoteRequest;
    do {
      // The key may have been revoked during the wait.
      await api.authorize(c, [caller.role]);
      request = await api.reads.queue(caller, () => find(caller, first.id));
    } while (
      request.status === "open" &&
      Date.now() < deadline &&
      (await watch.next(deadline - Date.now(), c.req.raw.signal))
    );
    return JSON.stringify(request);
  }

  api.keyed(
    {
      name: "placeRequest",
      tag,
      summary: "Ask for a quote",
      description: "It binds nobody, and lasts 5 minutes unless it says otherwise. A repeat shows it as it is now.",
      method: "post",
      path: "/v1/requests",
      roles: ["counterparty"],
      idempotencyKey: "required",
      body: NewRequestBody,
      prefer,
      answers: { 201: QuoteRequestSchema },
      problems: ["wrong_state", "halted"],
    },
    async ({ c, caller, body }, claim) => {
      const { counterpartyId, credentialId } = caller;
      const change = {
        apply: async (tx: Transaction) => (await placeRequest(tx, { ...body, counterpartyId }, credentialId)).id,
      };
      const result = await runChange(postgres, change, null, 201, claim);
      if (result.status !== 201) return result;
      return { ...result, json: await onceAnswered(c, caller, await find(caller, JSON.parse(result.json))) };
    },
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
      problems: ["too_many_requests"],
    },
    async ({ c, caller, params }) =>
      respond(200, await onceAnswered(c, caller, await api.reads.run(caller, () => find(caller, params.id)))),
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
