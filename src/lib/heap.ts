import { setFlagsFromString } from "node:v8";

/** NODE_OPTIONS takes neither flag. Both only steer later collections, so they are safe to set in a running process. */
export function tuneHeap(): void {
  // A batch's objects outlive a collection or two, so V8 decides to put whatever those lines make straight into the old
  // generation. The garbage of single accepts then piles up there, which costs up to a fifth of their rate.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // Collect when the heap has doubled. Left alone, V8 may let it quadruple, so that memory swings by 100 MB.
  setFlagsFromString("--heap-growing-percent=100");
}
