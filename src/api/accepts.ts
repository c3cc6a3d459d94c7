import { z } from "@hono/zod-openapi";
import { type Caller, isLink, LINK_ROLES } from "../access/caller.ts";
import { findOutOfReach, type LinkUse, reachOf } from "../access/reach.ts";
import { scoped } from "../access/visibility.ts";
import { type Answer, NOT_FOUND } from "../arrival/accepts/answer.ts";
import { outcomesCsv } from "../arrival/accepts/csv.ts";
import type { Call, Intake } from "../arrival/accepts/intake.ts";
import { OutcomeSchema, PendingSchema, REASONS } from "../arrival/accepts/outcome.ts";
import { listOutcomes } from "../arrival/accepts/outcome-store.ts";
import { AcceptRequest, BatchItemError } from "../arrival/accepts/requests.ts";
import type { Inbox } from "../arrival/inbox/inbox.ts";
import type { Sender } from "../arrival/inbox/record.ts";
import { listUndecided, UndecidedSchema } from "../arrival/inbox/undecided.ts";
import { quoteIdOf } from "../books/quotes/token.ts";
import { batched } from "../platform/batch.ts";
import { BOUNDS, WAITS } from "../platform/bounds.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { invalid, itemErrorOf, orRefusal, Refusal } from "../platform/refusal.ts";
import { counterpartyId, list, object, time, uuid, word } from "../platform/schema/fields.ts";
import { order, page, paging } from "../platform/schema/paging.ts";
import { pageOf } from "../platform/schema/shapes.ts";
import { validate } from "../platform/schema/validate.ts";
import { within } from "../platform/time.ts";
import type { Correlation } from "../platform/tracing.ts";
import type { Api } from "./http/api.ts";
import type { Exports } from "./http/exports.ts";
import { preferredWaitMs } from "./http/prefer.ts";
import { refuse, respond } from "./http/respond.ts";
import type { Checked, Route } from "./http/route.ts";
import { hungUp } from "./http/route.ts";

// Step 1 of an accept: the routes by which it comes, and its answers as HTTP.

const tag = "Accepts";
const DEFAULT_WAIT_MS = 2000;
const prefer =
  "`wait=N` waits up to N seconds for the outcome (default 2, at most 30). `respond-async` waits only until the accept is saved.";

interface Needs {
  postgres: Postgres;
  lookups: Postgres;
  inbox: Inbox;
  intake: Intake;
  exports: Exports;
}

export function acceptRoutes(api: Api, { postgres, lookups, inbox, intake, exports }: Needs): void {
  // Checks that are in flight together share a trip, so a link's flood takes one connection.
  const areOutOfReach = batched(
    async (uses: LinkUse[]) => uses.map(await lookups.run(findOutOfReach(uses), "prepared")),
    BOUNDS.batch,
  );
  const isInReach = async (use: LinkUse) => !(await areOutOfReach([use]))[0];

  /** For a link's accept of a quote other than its own. With Postgres down it is recorded, but gets no outcome unchecked. */
  async function acceptIfInReach(use: LinkUse, call: Call, accept: (call: Call) => Promise<Answer | undefined>) {
    const reached = isInReach(use).catch(() => undefined);
    const answer = await accept({ ...call, mayRecord: within(WAITS.reachMs, reached) });
    return ((await reached) ?? (answer?.kind !== "decided" || (await isInReach(use)))) ? answer : NOT_FOUND;
  }

  api.route(
    {
      name: "accept",
      tag,
      summary: "Accept a quote",
      description:
        "Binding. Send it as often as you like: it makes one trade, and every repeat gets the first outcome.",
      method: "post",
      path: "/v1/accepts",
      roles: ["counterparty", ...LINK_ROLES],
      body: AcceptRequest,
      accepts: "one",
      prefer,
      answers: { 200: OutcomeSchema, 202: PendingSchema },
      problems: ["unknown_token", "backlog_full"],
    },
    async (request) => {
      const { caller, body } = request;
      const reach = caller.role !== "link" || reachOf(caller, quoteIdOf(body.token));
      if (!reach) throw refusalFor("not_found");
      const accept = async (call: Call) => (await intake.accept(senderOf(caller), [body], call))[0];
      const call = callOf(request, DEFAULT_WAIT_MS);
      const answer = await (reach === true ? accept(call) : acceptIfInReach(reach, call, accept));
      await request.ticket.answerTurn();
      return respondWith(answer);
    },
  );

  api.route(
    {
      name: "acceptBatch",
      tag,
      summary: "Accept up to 1,000 quotes",
      description: "Results come in order, and a bad item spoils no other. To poll a batch, send it again.",
      method: "post",
      path: "/v1/accepts/batch",
      roles: ["counterparty", "standing_link"],
      body: object({
        accepts: list(z.unknown().openapi({ allOf: [{ $ref: "#/components/schemas/Accept" }] }), BOUNDS.batch),
      }),
      accepts: "batch",
      prefer,
      answers: { 200: z.object({ results: z.array(z.union([OutcomeSchema, PendingSchema, BatchItemError])) }) },
    },
    async (request) => {
      const items = request.body.accepts.map((item) => orRefusal(() => validate(AcceptRequest, item)));
      const valid = items.flatMap((item) => (item instanceof Refusal ? [] : item));
      const answers = await intake.accept(senderOf(request.caller), valid, callOf(request, DEFAULT_WAIT_MS));
      await request.ticket.answerTurn();
      const othersArrived = answers.some(({ kind }) => kind === "decided" || kind === "pending");
      const inOrder = answers.values();
      const results = items.map((item, i) => {
        const result = item instanceof Refusal ? item : itemOf(inOrder.next().value);
        if (typeof result === "string") return result;
        api.callers.noteRefusal(request.caller, result, { sent: request.body.accepts[i], most: 1, othersArrived });
        return JSON.stringify(itemErrorOf(result));
      });
      return respond(200, `{"results":[${results.join(",")}]}`);
    },
  );

  api.route(
    {
      name: "getAccept",
      tag,
      summary: "Poll for an outcome",
      description: "`not_received` is no rejection: a copy may still be on its way, and sending it again is safe.",
      method: "get",
      path: "/v1/accepts/{quoteId}",
      roles: ["desk", "ops", "counterparty", ...LINK_ROLES],
      params: object({ quoteId: uuid }),
      prefer: "`wait=N` waits up to N seconds (at most 30) for the outcome of a pending accept.",
      answers: { 200: OutcomeSchema, 202: PendingSchema },
      problems: ["not_received"],
    },
    async (request) => {
      const {
        caller,
        params: { quoteId },
      } = request;
      const reach = reachOf(caller, quoteId);
      const foreign = reach !== true && !(reach && (await isInReach(reach)));
      const answer = foreign ? undefined : await intake.poll(quoteId, caller.counterpartyId, callOf(request, 0));
      if (answer && answer.kind !== "not_found") return respondWith(answer);
      return refuse(new Refusal("not_received", "No accept of this quote has arrived. Sending it again is safe."));
    },
  );

  api.route(
    {
      name: "listAccepts",
      tag,
      summary: "List outcomes, or undecided accepts, oldest first",
      method: "get",
      path: "/v1/accepts",
      roles: ["desk", "ops", "counterparty", "standing_link"],
      query: object({
        status: word(["accepted", "rejected", "pending"])
          .optional()
          .openapi({ description: "`pending` lists the undecided accepts in place of outcomes." }),
        reason: word(REASONS).optional(),
        counterpartyId: counterpartyId.optional(),
        from: time.optional().openapi({ description: "Decided at or after this." }),
        to: time.optional().openapi({ description: "Decided before this." }),
        order,
        ...paging(z.preprocess((key: string) => key.split(" "), z.tuple([time, uuid]))),
      }),
      answers: { 200: pageOf(z.union([OutcomeSchema, UndecidedSchema])) },
      csv: true,
    },
    async ({ c, query: { status, ...query }, caller, format, turn }) => {
      if (format === "csv") {
        if (status === "pending")
          throw invalid({ path: "status", message: "cannot be pending in CSV, which is of outcomes" });
        return exports.send({ c, caller }, outcomesCsv(scoped(caller, { ...query, status })));
      }
      if (status === "pending") {
        const [unfit] = (["reason", "from", "to", "order"] as const).filter((name) => query[name]);
        if (unfit) throw invalid({ path: unfit, message: "is for outcomes, and cannot be given with status=pending" });
        return respond(200, JSON.stringify(await listUndecided({ inbox, postgres, turn }, scoped(caller, query))));
      }
      const rows = await turn(() => listOutcomes(postgres, scoped(caller, { ...query, status })));
      const { data, next } = page(rows, query.limit, (row) => `${row.decidedAt} ${row.quoteId}`);
      return respond(200, `{"data":[${data.map((row) => row.body).join(",")}],"next":${JSON.stringify(next)}}`);
    },
  );
}

const senderOf = (caller: Caller & { counterpartyId: string }): Sender => ({
  counterpartyId: caller.counterpartyId,
  credentialId: caller.credentialId,
  via: isLink(caller) ? "link" : "api",
});

const callOf = (
  { c, arrivedAt, turn, requestId, traceparent }: Pick<Checked<Route>, "c" | "arrivedAt" | "turn" | keyof Correlation>,
  defaultWaitMs: number,
): Call => ({
  arrivedAt,
  turn,
  requestId,
  traceparent,
  waitMs: preferredWaitMs(c.req.header("prefer"), defaultWaitMs),
  hungUp: () => hungUp(c),
});

const pendingJson = (quoteId: string) => JSON.stringify({ quoteId, status: "pending" });

export function refusalFor(kind: Exclude<Answer["kind"], "decided" | "pending">): Refusal {
  switch (kind) {
    case "not_found":
      return new Refusal(
        "unknown_token",
        "This token is made up, damaged or another counterparty's, or its quote has been pruned.",
      );
    case "backlog_full":
      return new Refusal("backlog_full", "Too many of your accepts are undecided. Send this one again shortly.");
    case "unavailable":
      return new Refusal("unavailable", "The outcome is not known. Send the same request again.");
  }
}

function respondWith(answer: Answer = { kind: "unavailable" }): Response {
  if (answer.kind === "decided") return respond(200, answer.outcome);
  if (answer.kind !== "pending") throw refusalFor(answer.kind);
  return respond(202, pendingJson(answer.quoteId), { location: `/v1/accepts/${answer.quoteId}` });
}

function itemOf(answer: Answer = { kind: "unavailable" }): string | Refusal {
  if (answer.kind === "decided") return answer.outcome;
  return answer.kind === "pending" ? pendingJson(answer.quoteId) : refusalFor(answer.kind);
}
