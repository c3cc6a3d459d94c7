/** RFC 3339 in UTC with milliseconds. All have one length, so they compare as strings. */
export type Instant = string;

export const instant = (epochMs: number): Instant => new Date(epochMs).toISOString();

export const addSeconds = (time: Instant, seconds: number): Instant => instant(Date.parse(time) + seconds * 1000);

export const secondsBetween = (from: Instant, to: Instant) => (Date.parse(to) - Date.parse(from)) / 1000;

/** Resolves with what `work` gives, or with undefined once the time is up. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
