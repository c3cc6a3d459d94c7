export type { FirmquoteOptions, OrderDraft, ResumeOptions } from "./base.ts";
export { IncompleteExportError, NoAnswerError, OutcomeUnknownError, RefusedError } from "./errors.ts";
export { Firmquote } from "./firmquote.ts";
export type * from "./results.ts";
export type { Retry } from "./retry.ts";
export type { Adopt, SkipReason } from "./skip.ts";
export { type Change, type Intent, localStorageStore, type Store } from "./store.ts";
export type * from "./types.ts";
export { verifyWebhook, type WebhookHeaders } from "./webhooks.ts";
