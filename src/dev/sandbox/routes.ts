import { type Answer, invalidRequest, json, notFound, unauthorized } from "./answers.ts";
import { fieldsOf } from "./facts.ts";
import type { Task } from "./record.ts";

interface Needs {
  key: string;
  tasks: Task[];
  /** Points the partner's one webhook at this URL, and gives its secret. */
  subscribe(url: string): Promise<string>;
}

/** The two routes that only a sandbox has. They meet no faults. */
export function ownRoutes({ key, tasks, subscribe }: Needs) {
  return async (route: string, authorization: string, body: string): Promise<Answer> => {
    if (!authorization.endsWith(key)) return unauthorized("Send Authorization: Bearer, and FIRMQUOTE_KEY.");
    if (route === "GET /sandbox/tasks") return json(200, { data: tasks });
    if (route !== "PUT /sandbox/webhook") return notFound("There are GET /sandbox/tasks and PUT /sandbox/webhook.");

    const url = String(fieldsOf(body).url);
    if (!/^http:\/\/(127\.0\.0\.1|localhost|\[::1\]):\d+(\/|$)/.test(url) || !URL.canParse(url)) {
      return invalidRequest('Send {"url": "http://127.0.0.1:PORT/PATH"}. A sandbox calls only this machine.');
    }
    return json(200, { url, secret: await subscribe(url) });
  };
}
