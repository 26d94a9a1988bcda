import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { transcriptOf } from "../support/transcript.js";
import { projectRoot, run, tool } from "./stack/index.js";

const [page, folder] = ["docs/multi-tenant.md", "docs/example/tenants"];

test.each(transcriptOf(page))("$command", async ({ command, shown }) => {
  const args = command.replace("$EG", tool("envoy-gateway")).split(" ").slice(1);
  const { stdout } = await run([
    "env",
    "--chdir",
    folder,
    process.execPath,
    `${projectRoot}/dist/cli/main.js`,
    ...args,
  ]);
  // The note on assumed settings names the release.
  expect(stdout.replace(/^Envoy Gateway v.*\n/m, "")).toBe(shown);
});

test("the page shows the guardrail that is stored", () => {
  expect(readFileSync(page, "utf8")).toContain(readFileSync(`${folder}/stored/guardrail.yaml`, "utf8"));
});
