export { Random } from "../../src/dev/random.ts";

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
