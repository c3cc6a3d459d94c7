import type { ComponentChildren } from "preact";
import type { Side } from "../../../../client/index.ts";
import { useDirectory } from "../state/directory.ts";
import { DESK_SIDE } from "../text/deal.ts";
import { capitalised, moment } from "../text/format.ts";

/** What somebody typed. It cannot reorder what stands beside it. */
export const Text = ({ children }: { children: string | null }) => <bdi>{children}</bdi>;

export const Name = ({ id }: { id: string }) => <Text>{useDirectory().nameOf(id)}</Text>;

export const Moment = ({ time }: { time: string }) => (
  <time dateTime={time} title={time}>
    {moment(time)}
  </time>
);

export const DeskSide = ({ side }: { side: Side | null }) => (
  <span class={`side ${side ?? ""}`}>{side ? DESK_SIDE[side] : "Two-way"}</span>
);

const TONES: Record<string, string> = {
  open: "info",
  booked: "info",
  quoted: "info",
  traded: "good",
  settled: "good",
  closing: "doubtful",
  unconfirmed: "doubtful",
  disputed: "bad",
  rejected: "bad",
  suspended: "bad",
};

export function Status({ status }: { status: string }) {
  const word = status === "accepted" ? "traded" : status;
  return <span class={`badge ${TONES[word] ?? ""}`}>{capitalised(word)}</span>;
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** How much of a limit is taken. It is only a picture, so it may round. */
export function Usage({ used, reserved, limit }: { used: string; reserved: string; limit: string }) {
  const share = (part: string) => Math.min(100, (100 * Math.abs(Number(part))) / Number(limit) || 0);
  return (
    <span class={share(used) + share(reserved) >= 90 ? "usage high" : "usage"} aria-hidden="true">
      <span style={{ width: `${share(used)}%` }} />
      <span style={{ width: `${share(reserved)}%` }} />
    </span>
  );
}
