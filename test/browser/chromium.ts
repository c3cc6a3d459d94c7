import { chromium } from "playwright-core";
import { findChromium } from "../../src/dev/programs.ts";

/** A headless Chromium that makes no request of its own. */
export function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("Chromium was not found. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
