import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { PathTokens } from "../../src/server/path-tokens.js";
import { webhookConfigurations } from "../../src/server/registrations.js";
import { memoryApi, refuse } from "../audit/memory-api.js";
import { harness, silent } from "./harness.js";

const timing = { lifetime: 300_000, grace: 60_000, poll: 600_000, gap: 1 };

afterEach(() => vi.useRealTimers());

/** Both configurations, as the chart installs them. */
async function installed() {
  const api = memoryApi();
  const webhooks = ["one", "two"].map((name) => ({ name, clientConfig: { service: { name: "patchwarden" } } }));
  for (const resource of Object.values(webhookConfigurations))
    await api.create(resource, { metadata: { name: "patchwarden" }, webhooks });
  const pathOf = (route) => api.all(webhookConfigurations[route].plural)[0].webhooks[1].clientConfig.service.path;
  async function replica() {
    const tokens = new PathTokens({ api, configuration: "patchwarden", log: silent, timing });
    onTestFinished(() => tokens.close());
    await tokens.refresh();
    const app = harness({ tokens });
    return { ...app, tokens, status: async (path) => (await app.post(path)).status };
  }
  return { api, pathOf, replica };
}

test("replicas that start together agree on the paths, and take reviews only there", async () => {
  const { pathOf, replica } = await installed();
  for (const { status, admitted, lines } of await Promise.all([replica(), replica()])) {
    const mistaken = pathOf("mutate").replace("mutate", "validate");
    for (const path of ["/", "/validate", "/mutate", "/validate/guess", mistaken]) expect(await status(path)).toBe(401);
    expect(admitted).toEqual([]);
    for (const route of ["validate", "mutate"]) expect(await status(pathOf(route))).toBe(200);
    expect(JSON.stringify(lines)).not.toContain(pathOf("validate").slice(-32));
  }
});

test("a token is replaced when it is due, and every replica takes both for a while", async () => {
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  const { pathOf, replica } = await installed();
  const replicas = [await replica(), await replica()];
  const first = pathOf("validate");
  vi.advanceTimersByTime(timing.lifetime);
  await replicas[0].tokens.refresh();
  expect(pathOf("validate")).not.toBe(first);
  const statuses = async ({ status }) => [await status(pathOf("validate")), await status(first)];
  for (const one of replicas) expect(await statuses(one)).toEqual([200, 200]);
  vi.advanceTimersByTime(timing.grace);
  for (const one of replicas) expect(await statuses(one)).toEqual([200, 401]);
});

test("a token stays good for as long as it cannot be replaced", async () => {
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  const { api, pathOf, replica } = await installed();
  const { tokens, status } = await replica();
  api.before = () => refuse(503, "etcd is away");
  for (let turn = 0; turn < 2; turn++) {
    vi.advanceTimersByTime(timing.lifetime);
    await tokens.refresh();
  }
  expect(await status(pathOf("validate"))).toBe(200);
});

test("a deleted configuration is noticed, and one that is applied again gets a path at the first call", async () => {
  const { api, pathOf, replica } = await installed();
  const { tokens, status } = await replica();
  await api.delete(webhookConfigurations.validate, undefined, "patchwarden");
  await tokens.refresh();
  expect(tokens.registered).toBe(false);
  const webhooks = [{}, {}].map(() => ({ clientConfig: { service: {} } }));
  await api.create(webhookConfigurations.validate, { metadata: { name: "patchwarden" }, webhooks });
  await status("/");
  expect([tokens.registered, await status(pathOf("validate"))]).toEqual([true, 200]);
});
