import { realpathSync } from "node:fs";
import { listReceiptKeys } from "../books/receipts/keys.ts";
import { type Receipt, rebook } from "../ops/rebook.ts";
import { printable } from "../ops/words.ts";
import { SetupError } from "../platform/errors.ts";
import type { Postgres } from "../platform/postgres/pool.ts";
import { instant } from "../platform/time.ts";
import { checkReceiptFile, readKeys } from "./receipt-files.ts";

export async function receiptCommand(file: string, options: { keys: string }): Promise<void> {
  const receipt = await checkReceiptFile(file, await readKeys(options.keys));
  const { trade, quote, iss, iat, kid, deskName, counterpartyName } = receipt;
  const facts = {
    Desk: `${deskName} (${iss})`,
    Counterparty: `${counterpartyName} (${trade.counterpartyId})`,
    Trade: `${trade.id}, version ${trade.version}, ${trade.status}`,
    Terms: `the counterparty ${trade.side}s ${trade.quantity} ${trade.instrument} at ${trade.price} ${trade.currency}`,
    Unit: quote?.unit,
    Notional: `${trade.notional} ${trade.currency}`,
    Booked: `${trade.bookedAt}, via ${trade.via}`,
    Agreement: trade.agreement,
    "Last agreed": trade.lastAgreed && `${trade.lastAgreed.quantity} at ${trade.lastAgreed.price}`,
    "Desk's reason": trade.changeReason,
    "Their reason": trade.agreementReason,
    Corrects: trade.corrects,
    Offered: quote && `${quote.quantity} at ${quote.price}, in quote ${quote.id}`,
    Description: quote?.description,
    Reference: ("deskReference" in trade && trade.deskReference) || quote?.reference,
    Signed: instant(iat * 1000),
    Key: kid,
  };
  const lines = Object.entries(facts).flatMap(([name, value]) =>
    value ? `${name.padEnd(15)}${printable(value)}` : [],
  );
  console.log(["The signature is good.", "", ...lines].join("\n"));
  if (realpathSync(file) === realpathSync(options.keys)) {
    console.log("\nThe key came with the receipt, and anyone can make such a pair. Check that the desk publishes it.");
  }
}

/** The keys are the database's own, and never those that came with a receipt. */
export async function rebookCommand(postgres: Postgres, files: string[], options: { keys?: string }): Promise<void> {
  const { keys } = await listReceiptKeys(postgres);
  if (options.keys) keys.push(...(await readKeys(options.keys)).keys);
  const [receipts, faults]: [Receipt[], string[]] = [[], []];
  for (const file of files) {
    try {
      receipts.push(await checkReceiptFile(file, { keys }));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      faults.push(printable(error.message));
    }
  }
  if (faults.length > 0) throw new SetupError(["Nothing was booked. Take these files out:", ...faults].join("\n  "));

  for await (const { id, result, needsAttention } of rebook(postgres, receipts)) {
    console.log(`${id} ${printable(result)}`);
    if (needsAttention) process.exitCode = 1;
  }
}
