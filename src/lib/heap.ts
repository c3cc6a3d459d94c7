import { setFlagsFromString } from "node:v8";

/**
 * A batch's objects outlive a collection or two, so V8 decides to put whatever those lines make straight into the old
 * generation. The garbage of single accepts then piles up there, which costs up to a fifth of their rate. This flag
 * only stops that guess, so it is safe to set in a running process. NODE_OPTIONS does not take it.
 */
export function allocateYoung(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
}
