import { type ApiRequest, type Connection, requestIdOf } from "./connection.ts";
import { OutcomeUnknownError, RefusedError } from "./errors.ts";
import type { AcceptResult, ChangeResult, Unanswered } from "./results.ts";
import { Again, type Allowance, persist, type RetryOptions } from "./retry.ts";
import type { Change } from "./store.ts";
import type { Accept, AnswerOf, Outcome, Quote } from "./types.ts";

// Sends a decision until the server has the last word on it. A refusal is the last word only if it also holds for
// every earlier copy: a 401 says nothing of the copy that arrived before the key was revoked.

export interface Sending extends RetryOptions {
  /** Called before each copy of the request is sent. */
  onAttempt(): void;
  /** Whether any copy but the one that was answered may have reached the server. */
  inDoubt(): Promise<boolean>;
}

/** As long as the server waits for an outcome unless it is told otherwise. */
const WAIT_SECONDS = 2;

export async function sendChange<Answer>(
  connection: Connection,
  request: Change,
  sending: Sending,
): Promise<ChangeResult<Answer>> {
  const answer = await persist(
    (allowance) => connection.attempt<Answer>(request, allowance, sending.onAttempt),
    sending,
  );
  if (!(answer instanceof RefusedError)) return { status: "done", request, answer };
  return isBlind(answer) && (await sending.inDoubt()) ? unknown(request, answer) : refused(request, answer);
}

/** Whether it came before the server looked for an earlier copy, which may have had a better key or URL. */
function isBlind({ code, problem }: RefusedError): boolean {
  return problem.missing === "route" || code === "unauthorized" || code === "forbidden";
}

/** At most one batch. Each round sends only the accepts that have no final answer yet. */
export async function sendAccepts(
  connection: Connection,
  accepts: Accept[],
  sending: Sending,
): Promise<AcceptResult[]> {
  const items = accepts.map((accept) => ({ accept, answer: null as Outcome | RefusedError | null }));
  await persist(async (allowance) => {
    const open = items.filter(({ answer }) => !answer);
    const answers = await attemptAccepts(
      connection,
      open.map(({ accept }) => accept),
      allowance,
      sending.onAttempt,
    );
    let again: Again | undefined;
    for (const [i, item] of open.entries()) {
      const answer = answers[i] ?? new Again("an incomplete answer");
      if (!(answer instanceof Again)) item.answer = answer;
      else if (!again || answer.retryAfterMs > again.retryAfterMs) again = answer;
    }
    return again;
  }, sending);

  const results: AcceptResult[] = [];
  let inDoubt: boolean | undefined;
  for (const { accept, answer } of items as { accept: Accept; answer: Outcome | RefusedError }[]) {
    if (answer instanceof RefusedError) {
      inDoubt ??= await sending.inDoubt();
      const final = !inDoubt || (await holdsForEveryCopy(connection, accept, answer, sending));
      results.push(final ? refused(accept, answer) : unknown(accept, answer));
    } else results.push(answer);
  }
  return results;
}

type Item = AnswerOf<"acceptBatch">["results"][number];

async function attemptAccepts(connection: Connection, accepts: Accept[], allowance: Allowance, onSend: () => void) {
  const [only] = accepts.length === 1 ? accepts : [];
  const request: ApiRequest = only
    ? { method: "POST", path: "/v1/accepts", body: only }
    : { method: "POST", path: "/v1/accepts/batch", body: { accepts } };
  const answer = await connection.attempt<Item & { results?: Item[] }>(
    { ...request, waitSeconds: WAIT_SECONDS },
    allowance,
    onSend,
  );
  if (answer instanceof Again || answer instanceof RefusedError) return accepts.map(() => answer);
  const items = only ? [answer] : answer.results;
  return items?.length === accepts.length ? items.map((item) => readItem(item, requestIdOf(answer))) : [];
}

function readItem(item: Item, requestId: string | undefined): Outcome | RefusedError | Again {
  if (item.status === "accepted" || item.status === "rejected") return item;
  if (item.status === "pending") return new Again("pending", "pending", 0, requestId);
  if (item.code === "invalid_request" || item.code === "unknown_token") return new RefusedError(item, requestId);
  // An item has no Retry-After. This is what the same answer to a lone accept says.
  return new Again(item.code, "failed", 1000, requestId);
}

async function holdsForEveryCopy(
  connection: Connection,
  { token }: Accept,
  refusal: RefusedError,
  retrying: RetryOptions,
) {
  if (refusal.code === "invalid_request" || refusal.code === "too_large") return true;
  if (refusal.code !== "unknown_token") return false;
  // While a secret is being retired, an earlier copy can still reach an edge that honours the token. So it takes a
  // quote that does not exist, or that has ended with no trade.
  const quoteId = /^fqt_([\da-f-]{36})_[\w-]{22}$/.exec(token.trim())?.[1];
  if (!quoteId) return true;
  try {
    const { status } = await connection.read<Quote>(`/v1/quotes/${quoteId}`, retrying);
    return status !== "open" && status !== "closing" && status !== "accepted";
  } catch (error) {
    if (error instanceof RefusedError) return error.code === "not_found" && !isBlind(error);
    throw error;
  }
}

const refused = <Request>(request: Request, error: RefusedError): Unanswered<Request> => ({
  status: "refused",
  request,
  error,
});

const unknown = <Request>(request: Request, refusal: RefusedError): Unanswered<Request> => ({
  status: "unknown",
  request,
  error: new OutcomeUnknownError(refusal),
});
