// Each attempt and withdrawal in Redis has a format, `v`. In every format a record's stamp and scope can be read. So a
// process that meets a newer record lets nothing overtake it, and leaves it to a newer process.

/** The format of a request that uses no later feature. Raising it takes a breaking migration. */
export const BASE_FORMAT = 3;

/** A feature that an earlier release would carry out wrongly, and how to tell the requests that use it. */
interface LaterFormat {
  v: number;
  accept?(details: object): boolean;
  withdrawal?(request: object): boolean;
}

const LATER_FORMATS: LaterFormat[] = [];

const newest = (formats: LaterFormat[]) => formats.reduce((most, { v }) => Math.max(most, v), BASE_FORMAT);

/** The newest format that this release reads. */
export const RECORD_FORMAT = newest(LATER_FORMATS);

/** The oldest format that can hold a request, so that older workers go on with all that they understand. */
export const formatOf = (kind: "accept" | "withdrawal", request: object) =>
  newest(LATER_FORMATS.filter((format) => format[kind]?.(request)));

export const isNewer = ({ v = 0 }: { v?: number }) => v > RECORD_FORMAT;

/** Processes of other releases know a record by this reason, so its words stay. */
export const LEFT_TO_NEWER = "it was recorded by a newer release, and needs a worker of that release";
