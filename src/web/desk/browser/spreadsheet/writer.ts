import { API_URL } from "../state/storage.ts";
import type { Reply, Request, Written } from "./worker.ts";

declare const trustedTypes:
  | { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string } }
  | undefined;

const SCRIPT = `${API_URL}desk/spreadsheet.js`;

/** The page's content policy lets a script's URL come only from this policy, which knows one. */
const policy =
  typeof trustedTypes === "undefined"
    ? undefined
    : trustedTypes.createPolicy("spreadsheet", { createScriptURL: () => SCRIPT });

/** Starts the worker that writes one file. */
export function startWriter(signal: AbortSignal) {
  const worker = new Worker(policy?.createScriptURL(SCRIPT) ?? SCRIPT);
  const written = new Promise<Written>((resolve, reject) => {
    const fail = (why: string) => reject(new Error(`The spreadsheet could not be written: ${why}.`));
    worker.onmessage = ({ data }: MessageEvent<Reply>) => ("failure" in data ? fail(data.failure) : resolve(data));
    worker.onerror = ({ message }) => fail(message ?? "its script did not load");
    signal.addEventListener("abort", () => fail("it was stopped"));
  });
  // It may fail while the rows are still being read, before anything waits for it.
  written.catch(() => {});
  return { written, send: (request: Request) => worker.postMessage(request), end: () => worker.terminate() };
}
