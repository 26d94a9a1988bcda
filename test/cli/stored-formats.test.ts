import { expect, test } from "vitest";
import { check, patchwarden } from "../support/cli.js";

// These files were written by the first release. Never write them again: a new format gets a folder of its own.
const stored = (path: string) => `test/fixtures/format-1/${path}`;

test("a snapshot of format 1 gives its policy, base and proxy", async () => {
  const results = await check(
    "--all",
    ...["--base", stored("snapshot/base.json"), "--config-dump", stored("snapshot/config-dump.json")],
    ...["--resources", stored("snapshot/resources.json")],
    ...["--envoy-gateway-config", stored("snapshot/envoy-gateway.json")],
  );
  expect(results).toMatchObject([{ name: "keep-escaped-slashes", allowed: true, findings: [{ code: "PW740" }] }]);
});

test.each([
  [[], "name: keep-escaped-slashes"],
  [["--show", "config"], '"KEEP_UNCHANGED"'],
  [["--show", "base"], '"UNESCAPE_AND_REDIRECT"'],
])("a last known good record of format 1 opens with %j", async (flags, content) => {
  const shown = await patchwarden(
    "history",
    "shop/edge",
    "--revision",
    "1",
    "--history-dir",
    stored("history"),
    ...flags,
  );
  expect([shown.status, shown.stdout]).toEqual([0, expect.stringContaining(content)]);
});
