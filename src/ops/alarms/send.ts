import { unescape as decode } from "node:querystring";
import { postJson } from "../../platform/post.ts";
import type { Notice } from "./state.ts";

const SEND_MS = 5000;

/** Throws unless the receiver answers with a 2xx. A user name and password in the URL go as HTTP Basic. */
export async function sendNotice(alarmUrl: string, notice: Notice): Promise<void> {
  const { username, password, origin, pathname, search } = new URL(alarmUrl);
  const login = (username || password) && Buffer.from(decode(`${username}:${password}`)).toString("base64");
  const answer = await postJson(origin + pathname + search, {
    headers: login ? { authorization: `Basic ${login}` } : {},
    body: JSON.stringify(notice),
    signal: AbortSignal.timeout(SEND_MS),
  });
  // The status is the whole answer.
  answer.on("error", () => {}).destroy();
  const { statusCode = 500 } = answer;
  if (statusCode >= 300) throw new Error(`FIRMQUOTE_ALARM_URL answered ${statusCode}`);
}
