/**
 * The version, `v`, of the attempts and withdrawals that this release records. In every version a record's stamp and
 * scope can be read. So a process that meets a newer record lets nothing overtake it, and leaves it to a newer process.
 */
export const RECORD_FORMAT = 3;

export const isNewer = ({ v = 0 }: { v?: number }) => v > RECORD_FORMAT;

export const LEFT_TO_NEWER = "it was recorded by a newer release, and needs a worker of that release";
