import { existsSync } from "node:fs";
import { SetupError } from "../platform/errors.ts";
import { ApiClient } from "./api-client.ts";
import { readCredentials } from "./credentials.ts";
import { Lock, lockOrFind } from "./lock.ts";
import { SAMPLE_QUOTE } from "./sample.ts";

const COPIES = 50;

/** Sends one accept many times at once to a running `dev`, and shows what came of it. */
export async function demo(dir: string): Promise<void> {
  const url = await findDev(dir);
  const keys = await readCredentials(dir);
  const desk = new ApiClient(url, keys.desk);
  const counterparty = new ApiClient(url, keys.counterparty);

  const { id, token } = await desk.json<{ id: string; token: string }>("POST", "/v1/quotes", SAMPLE_QUOTE);
  const { side, quantity, instrument, price } = SAMPLE_QUOTE;
  console.log(`The desk issued quote ${id}: sample may ${side} ${quantity} ${instrument} at ${price}.`);

  console.log(`\nThe counterparty sends its accept ${COPIES} times at once.`);
  const accept = () => counterparty.send("POST", "/v1/accepts", { token });
  const answers = await Promise.all(Array.from({ length: COPIES }, accept));
  const tally = new Map<string, number>();
  for (const { status, text } of answers) {
    const answer = `${status} ${JSON.stringify(JSON.parse(text), null, 2)}`;
    tally.set(answer, (tally.get(answer) ?? 0) + 1);
  }
  for (const [answer, count] of tally) console.log(`\n${count} of ${COPIES} answers were: ${answer}`);

  const { data: trades } = await desk.json<{ data: { id: string }[] }>("GET", `/v1/trades?quoteId=${id}`);
  console.log(`\nTrades in the desk's books for this quote: ${trades.length}`);
  for (const trade of trades) console.log(`  ${trade.id}`);

  const distinct = new Set(answers.map(({ text }) => text)).size;
  if (distinct !== 1 || trades.length !== 1) {
    throw new SetupError("That is not one answer and one trade. The answers above and the log of `dev` say why.");
  }
  console.log(`\nOne decision made one trade, and all ${COPIES} answers were the same, byte for byte.`);
}

async function findDev(dir: string): Promise<string> {
  if (existsSync(dir)) {
    const found = await lockOrFind(dir);
    if (!(found instanceof Lock)) return found.url;
    found.release();
  }
  throw new SetupError(
    `Nothing is running on ${dir}. Run \`npm start\` or \`firmquote dev\` first, in another terminal.`,
  );
}
