import { batched } from "../../platform/batch.ts";
import type { Cipher } from "../../platform/cipher.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import type { Signer } from "../../platform/signer.ts";
import { presentEvent } from "../feed/feed.ts";
import { type DeliveryAttempt, recordReplies, type Taken, takeDeliveries } from "./attempts.ts";
import type { WebhookJob } from "./queue.ts";
import type { Reply, Target, WebhookSender } from "./send.ts";

const REPLIES_PER_TRANSACTION = 1000;

/** It counts as a failed attempt, so the event is kept and `webhook_failing` rises. */
const NOT_SENT: Reply = {
  responseStatus: null,
  error:
    "Not sent: FIRMQUOTE_SECRET cannot decrypt this webhook's secret. Add the earlier one, or create a new webhook",
  retryAfterSeconds: 0,
};

export interface RunnerParts {
  postgres: Postgres;
  sender: WebhookSender;
  signer: Signer;
  cipher: Cipher;
  log: Log;
  /** Each reply that is recorded makes room for another delivery. */
  onRecorded(webhookId: string): void;
}

/** What a job did, for the people who read Bull Board. */
export interface Report {
  delivered: number;
  toRetry: number;
  givenUp: number;
  errors: string[];
}

/** Runs jobs. Each reply is recorded as it comes, so a delivery that hangs holds up no other. */
export class DeliveryRunner {
  readonly #record = batched(
    (replies: (DeliveryAttempt & Reply)[]) => recordReplies(this.parts.postgres, replies),
    REPLIES_PER_TRANSACTION,
  );

  constructor(private readonly parts: RunnerParts) {}

  async run(job: WebhookJob): Promise<Report> {
    const taken = await takeDeliveries(this.parts.postgres, job);
    const results = await Promise.all(taken.map((delivery) => this.#deliver(delivery)));
    const errors = results.flatMap(({ error }) => error ?? []);
    const givenUp = results.filter((result) => result.givenUp).length;
    const report = {
      delivered: results.length - errors.length,
      toRetry: errors.length - givenUp,
      givenUp,
      errors: [...new Set(errors)],
    };
    if (errors.length > 0) this.parts.log.warn({ webhookId: job.webhookId, ...report }, "webhook deliveries failed");
    return report;
  }

  async #deliver(delivery: Taken) {
    const { sender, signer, cipher } = this.parts;
    const { id, readerId, webhookId, position, number } = delivery;
    const target = decryptTarget(delivery, cipher);
    const body = JSON.stringify(presentEvent(delivery, readerId, signer));
    const reply = target ? await sender.send(target, id, body) : NOT_SENT;
    const [givenUp] = await this.#record([{ webhookId, position, number, ...reply }]);
    this.parts.onRecorded(webhookId);
    return { error: reply.error, givenUp };
  }
}

function decryptTarget({ webhookId, url, allowPrivate, ...stored }: Taken, cipher: Cipher): Target | null {
  const secret = cipher.decrypt(stored.secret, webhookId);
  const basicAuth = stored.basicAuth && cipher.decrypt(stored.basicAuth, webhookId);
  if (secret === null || (stored.basicAuth && basicAuth === null)) return null;
  return { url, allowPrivate, secret, basicAuth };
}
