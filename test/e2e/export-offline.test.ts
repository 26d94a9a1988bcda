import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { gateway, route, rule, service } from "../twin/objects.js";
import {
  launch,
  patchwarden,
  request,
  scratchDirectory,
  startBackend,
  stopAll,
  succeeded,
  tool,
} from "./stack/index.js";

afterAll(stopAll);

test("an export from files alone serves the given endpoints, and looks the others up by name", async () => {
  const folder = scratchDirectory("export");
  const backend = await startBackend();
  const other = route("shop/other", "/", { rules: [rule("/other", { backendRefs: [{ name: "other", port: 80 }] })] });
  const objects = [gateway(), route("shop/web"), backend.service("shop", "web"), other, service("shop/other")].flat();
  writeFileSync(join(folder, "objects.yaml"), objects.map((object) => JSON.stringify(object)).join("\n---\n"));
  const flags = ["--envoy-gateway", tool("envoy-gateway"), "--to-files", join(folder, "edge")];
  const { stderr } = succeeded(await patchwarden(["render", "--resources", join(folder, "objects.yaml"), ...flags]));
  expect(stderr).toContain("Envoy will look up other.shop.svc.cluster.local:80,");

  const args = ["-c", join(folder, "edge/bootstrap.json"), "--concurrency", "1", "--disable-hot-restart"];
  const envoy = launch("a plain Envoy", [tool("envoy"), ...args]);
  const get = (path: string) => request(`http://127.0.0.1:10080${path}`);
  await envoy.until(async () => expect(JSON.parse((await get("/cart")).body).path).toBe("/cart"), 60_000);
  expect((await get("/other")).status).toBe(503);
  expect((await request("http://127.0.0.1:19000/stats?filter=update_rejected")).body).not.toMatch(/: [1-9]/);
});
