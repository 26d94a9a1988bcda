// The last step of add.ts. Envoy binds ports, so this runs under test/e2e/isolated.
import { disagreements } from "../../../test/envoy/disagreements.js";

const [, , envoy] = process.argv;
const found = await disagreements(envoy);
console.log(`Rule cases that Envoy ${envoy} answers differently: ${found.length}`);
for (const line of found) console.log(`- ${line}`);
