// `npm run generate`: brings the client library's types up to date with the routes.
import { writeFile } from "node:fs/promises";
import { clientTypes, TYPES_FILE } from "./client-types.ts";

await writeFile(TYPES_FILE, await clientTypes());
