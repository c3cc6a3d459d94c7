import fc from "fast-check";
import { THOROUGH } from "./thorough.ts";

// A property gets the same cases in every run, and new ones only in a thorough run.
if (!THOROUGH) fc.configureGlobal({ seed: 1 });
