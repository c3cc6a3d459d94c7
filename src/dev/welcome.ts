import type { Credentials } from "./credentials.ts";
import { SAMPLE_QUOTE } from "./sample.ts";

/** What `dev` prints once it serves. */
export function welcome(url: string, dir: string, keys: Credentials, link: string | undefined): string {
  return `
Open the desk console, where you can quote, send a link and watch it trade:

  ${url}/desk
  Sign in with ${keys.desk}

firmquote is running at ${url}

  API reference   ${url}/docs
  Bull Board      ${url}/ops/queues
                  user ops, password ${keys.ops}
  Keys            ${dir}/credentials.json

Accept a live quote in your browser, as often as you like:

  ${link ?? "(none, because the counterparty `sample` cannot be quoted to)"}

Issue a quote of your own:

  curl ${url}/v1/quotes \\
    -H 'Authorization: Bearer ${keys.desk}' \\
    -H "Idempotency-Key: $(date +%s)-$RANDOM" \\
    -d '${JSON.stringify(SAMPLE_QUOTE)}'

Or watch 50 accepts make one trade, from another terminal in this folder:

  npx firmquote demo

Ctrl-C stops everything and keeps the data.
`;
}
