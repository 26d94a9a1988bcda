import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, stopAll } from "../e2e/stack/index.js";
import { cluster, envoyPod, kubectl, own, refusedByEnvoyAlone, replicas, site, slowly } from "./cluster.js";

const shop = site("patchwarden-test-envoy");
const dryRun = (object: object) => cluster.apply(object, "--dry-run=server");
/** Answers are cached by content, so each step takes a text of its own. */
const faulty = (text: string) => shop.policy("faulty", refusedByEnvoyAlone(text));
const scale = (count: number) => kubectl("scale", "statefulset/patchwarden-envoy", "-n", own, `--replicas=${count}`);

/** Several times in a row, so that every replica is heard. */
const untilDenied = (text: string) =>
  eventually(async () => {
    for (let turn = 0; turn < 4; turn++)
      expect((await dryRun(faulty(text))).stderr).toMatch(/denied the request.*PW240/s);
  }, slowly);

beforeAll(() => shop.create());
afterAll(() => shop.remove().then(stopAll));

test("a patch that only the real Envoy refuses is denied", () => untilDenied("first"));

test("the Envoy pod has no token, and its address answers nobody", async () => {
  const { spec, status } = await envoyPod();
  const node = spec.containers[0].command.slice(0, 4);
  const hasToken = 'fs.existsSync("/var/run/secrets")';
  expect(await kubectl("exec", "-n", own, "patchwarden-envoy-0", "-c", "envoy", "--", ...node, "-p", hasToken)).toBe(
    "false\n",
  );

  const [{ metadata }] = await replicas();
  const call = `fetch("http://${status.podIP}:9901", { signal: AbortSignal.timeout(5000) }).then(() => "answered", () => "closed").then(console.log)`;
  expect(await kubectl("exec", "-n", own, metadata.name, "-c", "webhook", "--", "node", "-e", call)).toBe("closed\n");
});

test("without the pod the rules' answer stands, and with a new one Envoy is heard again", async () => {
  await scale(0);
  try {
    await kubectl("wait", "pod/patchwarden-envoy-0", "-n", own, "--for=delete", "--timeout=2m");
    expect(await dryRun(faulty("second"))).toMatchObject({ code: 0, stderr: expect.stringContaining("PW832") });
    const stray = shop.policy("stray", { op: "replace", path: "/filter_chains/0/name", value: "x" });
    expect((await dryRun(stray)).stderr).toContain("denied the request");
  } finally {
    await scale(1);
  }
  await untilDenied("third");
});
