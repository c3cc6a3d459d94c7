import { type CallOptions, type Firmquote, RefusedError, type TradeVersion } from "../../../../client/index.ts";
import { take } from "../state/live.ts";
import { amount, capitalised, counted } from "../text/format.ts";
import { Moment } from "../ui/parts.tsx";

type Version = TradeVersion & { author: string };

/** Oldest first, so the last is the trade as it is now. */
export async function readVersions(client: Firmquote, id: string, options: CallOptions): Promise<Version[]> {
  const versions = await take(Infinity, client.listTradeVersions(id, { limit: 1000 }, options));
  const actors = [...new Set(versions.map(({ actor }) => actor))];
  const link = versions[0]?.via === "link" ? versions[0].actor : undefined;
  const authors = await Promise.all(actors.map((actor) => authorOf(client, actor, actor === link, options)));
  return versions.map((version) => ({ ...version, author: authors[actors.indexOf(version.actor)] ?? "" }));
}

async function authorOf(
  client: Firmquote,
  actor: string | null | undefined,
  byLink: boolean,
  options: CallOptions,
): Promise<string> {
  if (!actor) return "someone who was not recorded";
  if (byLink) return "the holder of the link";
  try {
    const { role, label } = await client.getKey(actor, options);
    return label ? `${label} (${role} key)` : `the ${role} key ending in ${actor.slice(-8)}`;
  } catch (error) {
    // It is not a key, but a relay's credential or the command line.
    if (error instanceof RefusedError && error.code !== "unauthorized") return actor;
    throw error;
  }
}

export function Versions({ versions }: { versions: Version[] }) {
  const items = versions.map((version, i) => (
    <li key={version.version}>
      <strong>{changeWords(version, versions[i - 1])}</strong>
      {version.override && <span class="warning">Override: it went past a limit, a halt or a suspension.</span>}
      {version.changeReason && <q dir="auto">{version.changeReason}</q>}
      <span class="faint">
        Version {version.version} · <Moment time={version.changedAt} /> · by <bdi>{version.author}</bdi>
      </span>
      {version.updatedAt > version.changedAt && <Answer version={version} />}
    </li>
  ));
  return (
    <>
      <h3>Versions</h3>
      <ol class="versions">{items.reverse()}</ol>
    </>
  );
}

/** An affirm or a dispute adds no version. It moves the `updatedAt` of the version that it answers. */
const Answer = ({ version: { agreement, agreementReason, updatedAt } }: { version: Version }) => (
  <span>
    {agreement === "disputed" ? "Disputed" : "Agreed"} by the counterparty at <Moment time={updatedAt} />{" "}
    {agreementReason && <q dir="auto">{agreementReason}</q>}
  </span>
);

function changeWords(after: Version, before: Version | undefined): string {
  if (!before) return `Booked: ${amount(after.quantity)} at ${amount(after.price)}`;
  if (after.status !== "booked") return capitalised(after.status);
  const changes = (["quantity", "price"] as const)
    .filter((field) => after[field] !== before[field])
    .map((field) => `${field} from ${amount(before[field])} to ${amount(after[field])}`);
  if (changes.length > 0) return `Amended: ${changes.join(", ")}`;
  if (JSON.stringify(after.allocations) === JSON.stringify(before.allocations)) return "Saved with the same terms";
  return `Allocated to ${counted(after.allocations.length, "account")}`;
}
