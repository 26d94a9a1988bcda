import { expect } from "vitest";
import { eventually, installAccount, registerWebhook, startStack, startWebhook, tool } from "./stack/index.js";

/** The whole stack, with the webhook and its twin running under the service account that manifests/ ships. */
export async function startGuardedStack(settings = {}) {
  const stack = await startStack(settings);
  const account = await installAccount(stack.api);
  const webhook = await startWebhook(["--envoy-gateway", tool("envoy-gateway")], account);
  await registerWebhook(stack.api, webhook);

  /** Repeats a server-side dry run until `check` passes on its outcome, since the webhook learns of changes by watching. */
  const untilReview = (manifests, check) =>
    eventually(async () => check(await stack.api.apply(manifests, "--dry-run=server")), { interval: 300 });

  return { ...stack, account, webhook, untilReview };
}

export const codesIn = (warnings) => warnings.map((warning) => /\[(PW\d+)\]/.exec(warning)?.[1]);

export function expectAdmitted({ code, stderr }) {
  expect(code, stderr).toBe(0);
  expect(stderr).not.toMatch(/\[PW8\d\d\]/);
}

export function expectDenied({ code, stderr }, message) {
  expect(code, stderr).toBe(1);
  expect(stderr).toMatch(message);
}

/** What a proxy is serving, by type and name. */
export async function served(envoy) {
  const { configs } = await envoy.configDump();
  const byName = (list, pick) =>
    Object.fromEntries(
      configs
        .flatMap((section) => section[list] ?? [])
        .flatMap((entry) => pick(entry) ?? [])
        .map((resource) => [resource.name, resource]),
    );
  return {
    Listener: byName("dynamic_listeners", (entry) => entry.active_state?.listener),
    RouteConfiguration: byName("dynamic_route_configs", (entry) => entry.route_config),
    Cluster: byName("dynamic_active_clusters", (entry) => entry.cluster),
  };
}

export const bufferLimit = (name, value, op = "add") => ({
  type: "Listener",
  name,
  op,
  path: "/per_connection_buffer_limit_bytes",
  value,
});
