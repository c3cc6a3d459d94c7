import type { FirmquoteEvent, Time } from "./answers.ts";
import type { Paging } from "./requests.ts";

// What the desk sends and gets when it sets up deliveries and watches the service.

export interface NewWebhook {
  url: string;
  counterpartyId?: string;
  types?: FirmquoteEvent["type"][];
  allowPrivate?: boolean;
}

export interface Webhook {
  id: string;
  url: string;
  counterpartyId: string | null;
  /** Null for all. */
  types: FirmquoteEvent["type"][] | null;
  allowPrivate: boolean;
  status: "active" | "disabled";
  failingSince: Time | null;
  createdAt: Time;
  deletedAt: Time | null;
}

export interface Delivery {
  eventId: string;
  type: FirmquoteEvent["type"];
  status: "pending" | "delivered" | "failed";
  attempts: number;
  lastAttemptAt: Time | null;
  nextAttemptAt: Time | null;
  responseStatus: number | null;
  error: string | null;
}

export interface DeliveryFilter extends Paging {
  status?: Delivery["status"];
}

export interface RelayChanges {
  /** Left out, a new one is made. */
  secret?: string;
  eventType?: string;
  typePath?: string | null;
  tokenPath?: string;
  referencePath?: string | null;
}

export interface NewRelay extends RelayChanges {
  counterpartyId: string;
}

export interface Relay {
  id: string;
  url: string;
  counterpartyId: string;
  credentialId: string;
  eventType: string;
  typePath: string | null;
  tokenPath: string;
  referencePath: string | null;
  createdAt: Time;
  deletedAt: Time | null;
}

/** `secret` is null where the answer is to a repeat and the secret can no longer be shown. */
export type WithSecret<Thing> = Thing & { secret: string | null };

export interface Alarm {
  name:
    | "accepts_stalled"
    | "no_workers"
    | "cadence_drop"
    | "failed_jobs"
    | "webhook_failing"
    | "clock_skew"
    | "internal_errors"
    | "redis_down"
    | "postgres_down";
  since: Time;
  detail: string;
  action: string;
}
