import { Cell, useCell } from "./cell.ts";

// The screen is named after the #, as in desk#trades/ID/amend. So a reload comes back to it, under any prefix.

function read(): string[] {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

export const route = new Cell(read());
addEventListener("hashchange", () => route.set(read()));

export const useRoute = () => useCell(route);

export const hrefOf = (...segments: string[]) => `#${segments.map(encodeURIComponent).join("/")}`;

export function go(...segments: string[]): void {
  location.hash = hrefOf(...segments);
}
