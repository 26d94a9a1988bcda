import { expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, onRoutes, policy } from "../support/policies.js";

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
const diff = (entry) => patchwarden("diff", file(policy(entry)), "-o", "html", ...shop);

test("the page of a diff escapes names, and keeps the exit code", async () => {
  const route = { name: '"><b>', match: { path: "/<b>" }, direct_response: { status: 200 } };
  const { status, stdout } = await diff(onRoutes(add("/virtual_hosts/0/routes/0", route)));
  expect([status, stdout]).toEqual([1, expect.stringContaining("/&#60;b&#62; (exact)")]);
  expect(stdout).not.toContain("<b>");
});

test("a change that does nothing still has its gateway drawn, and its denial shown", async () => {
  const { status, stdout } = await diff(onRoutes(add("/virtual_hosts/9/routes/9", {})));
  expect([status, stdout]).toEqual([1, expect.stringMatching(/is denied.*<details open>.*PW10.*HTTPS :443/s)]);
});

test("status draws a gateway that has no policy", async () => {
  const { status, stdout } = await patchwarden(
    "status",
    "-o",
    "html",
    "--config-dump",
    corpus("worlds/shop/config-dump.json"),
  );
  expect([status, stdout]).toEqual([0, expect.stringMatching(/no patch policies.*HTTP :80.*\/api/s)]);
});
