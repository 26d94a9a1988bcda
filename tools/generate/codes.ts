import { writeFileSync } from "node:fs";
import { codesPage } from "../../test/support/codes-page.js";

writeFileSync(new URL("../../docs/codes.md", import.meta.url), codesPage());
