import { useEffect, useState } from "preact/hooks";
import { type CallOptions, type Firmquote, RefusedError } from "../../../../client/index.ts";
import { useLive } from "../state/live.ts";
import { go } from "../state/route.ts";
import { refusalWords } from "../text/refusals.ts";
import { Finder } from "../ui/finder.tsx";

const ID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;

/** Opens the trade or the settlement with an id, or the trade that a quote or an order with that id made. */
export function FindById() {
  const [sought, setSought] = useState("");
  const [id] = ID.exec(sought.toLowerCase()) ?? [];
  const { data: path, error } = useLive({
    inputs: id,
    on: [],
    read: async (client, options) => (id ? pathTo(client, id, options) : undefined),
  });
  useEffect(() => {
    if (!path) return;
    setSought("");
    go(...path);
  }, [path]);

  function problem() {
    if (!id) return sought.trim() && "That is not a whole id.";
    return error ? refusalWords(error) : path === null && "No trade, quote or settlement has that id.";
  }

  return (
    <>
      <span class="warning" role="status">
        {problem()}
      </span>
      <Finder label="Find by id" value={sought} onChange={setSought} />
    </>
  );
}

async function pathTo(client: Firmquote, id: string, options: CallOptions): Promise<string[] | null> {
  const [trade, settlement, quote, order] = await Promise.all([
    client.getTrade(id, options).catch(ifMissing),
    client.getSettlement(id, options).catch(ifMissing),
    client.getQuote(id, options).catch(ifMissing),
    client.getOrder(id, options).catch(ifMissing),
  ]);
  const tradeId = trade?.id ?? quote?.tradeId ?? order?.trade?.id;
  if (tradeId) return ["trades", tradeId];
  if (settlement) return ["close", id];
  return quote ? ["quotes", id] : null;
}

function ifMissing(error: unknown): undefined {
  if (error instanceof RefusedError && error.code === "not_found") return undefined;
  throw error;
}
