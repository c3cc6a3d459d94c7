import http from "node:http";
import https from "node:https";

export interface PostOptions extends Pick<http.RequestOptions, "agent" | "headers" | "signal"> {
  body: string;
}

/**
 * Posts JSON, and gives the answer once its headers have come. It follows no redirect. Node's own client is used
 * because it passes over a `100 Continue` that nobody asked for, which undici and fetch take for an error.
 */
export function postJson(url: string, { body, headers, ...options }: PostOptions): Promise<http.IncomingMessage> {
  const { request } = url.startsWith("https:") ? https : http;
  const all = { "content-type": "application/json", "user-agent": "firmquote", ...headers };
  return new Promise((resolve, reject) => {
    request(url, { ...options, method: "POST", headers: all }, resolve)
      .on("error", reject)
      .end(body);
  });
}
