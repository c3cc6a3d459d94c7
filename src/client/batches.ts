/** The server's limit. */
const MAX_BATCH_ITEMS = 1000;
/** Under the server's 2 MiB, and under the 1 MiB that proxies often have. */
const MAX_BATCH_BYTES = 900_000;

/** What an item adds to a list in JSON. */
export const bytesOf = (item: unknown) => new TextEncoder().encode(JSON.stringify(item)).length + 1;

/** Packs items into batches that the server takes, in order. A group is parted only if no batch could hold it. */
export function batchesOf<Item>(groups: Iterable<Item[]>, sizeOf: (item: Item) => number = bytesOf): Item[][] {
  const batches: Item[][] = [];
  let bytes = 0;
  const pack = (group: Item[]): void => {
    const size = group.reduce((sum, item) => sum + sizeOf(item), 0);
    const last = batches[batches.length - 1];
    if (last && fits(last.length + group.length, bytes + size)) {
      last.push(...group);
      bytes += size;
    } else if (group.length === 1 || fits(group.length, size)) {
      batches.push([...group]);
      bytes = size;
    } else for (const item of group) pack([item]);
  };
  for (const group of groups) pack(group);
  return batches;
}

const fits = (items: number, bytes: number) => items <= MAX_BATCH_ITEMS && bytes <= MAX_BATCH_BYTES;
