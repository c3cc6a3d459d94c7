declare module "pg/lib/utils.js" {
  /** A parameter as Postgres reads it. */
  export function prepareValue(value: unknown): string | Buffer | null;
}
