import { randomUUID } from "node:crypto";
import { messageOf, SetupError } from "../platform/errors.ts";

const TIMEOUT_MS = 35_000;

/** Calls the edge with one key, as any integration would. */
export class ApiClient {
  constructor(
    private readonly url: string,
    private readonly key: string,
  ) {}

  async isKnown(): Promise<boolean> {
    return this.key !== "" && (await this.send("GET", "/v1/me")).status !== 401;
  }

  /** For a call that has to succeed. */
  async json<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const { status, text } = await this.send(method, path, body);
    if (status >= 300) throw new SetupError(`${method} ${path} answered ${status}: ${text}`);
    return JSON.parse(text);
  }

  async send(method: string, path: string, body?: object): Promise<{ status: number; text: string }> {
    try {
      const response = await fetch(this.url + path, {
        method,
        headers: { authorization: `Bearer ${this.key}`, "idempotency-key": randomUUID(), prefer: "wait=30" },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      return { status: response.status, text: await response.text() };
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error);
      throw new SetupError(`No answer from ${this.url} (${cause}). Check that \`firmquote dev\` is running.`);
    }
  }
}
