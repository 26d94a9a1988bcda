import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { InputError } from "../../adapters/files/text.js";
import type { SourceFlags } from "../../app/flags.js";
import { openSources, type Sources } from "../../app/sources.js";
import { observe, ownPolicies } from "../../features/status/gateway.js";
import { policyStatus, type PolicyStatus } from "../../features/status/policy.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { deadline } from "../../lib/deadline.js";
import { listed, quoted } from "../../lib/text.js";
import type { Policy } from "../../patch/policy.js";
import type { World } from "../../review/ports.js";
import { positiveInteger } from "../options/history.js";
import { withSourceOptions } from "../options/sources.js";
import { statusJson, statusText } from "../reporters/status.js";

const formats = { text: statusText, json: statusJson };

interface StatusFlags extends SourceFlags {
  readonly output: keyof typeof formats;
  readonly namespace?: string;
  readonly gateway?: GatewayId;
  readonly wait?: boolean;
  readonly timeout: number;
  readonly ignoreDraining?: boolean;
}

export function statusCommand(): Command {
  const command = new Command("status")
    .description("show where stored policies have got to in each proxy; exits 0 in effect, 1 not, 2 could not run")
    .argument("[policy...]", "namespace/name, or a name with --namespace; all of them by default")
    .option("-n, --namespace <name>", "only the policies of this namespace")
    .option("--gateway <name>", "only the policies of this namespace/name, or merged class")
    .option("--wait", "return once every state of every pod has the patches, or a proxy rejects them")
    .option("--timeout <seconds>", "how long to wait", positiveInteger, 300)
    .option("--ignore-draining", "count a patch as in effect while older copies still drain")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withSourceOptions(command).action(async (names: string[], flags: StatusFlags) => {
    if (flags.wait && flags.configDump)
      command.error("error: --wait needs live proxies, and a --config-dump never changes");
    const sources = await openSources(flags);
    try {
      const read = (): Promise<PolicyStatus[]> => statusesOf(names, flags, sources);
      const statuses = await (flags.wait ? waitFor(read, flags) : read());
      process.stdout.write(formats[flags.output](statuses));
      process.exitCode = inEffect(statuses, flags) ? 0 : 1;
    } finally {
      await sources.close();
    }
  });
}

const inEffect = (statuses: readonly PolicyStatus[], { ignoreDraining }: StatusFlags): boolean =>
  statuses.every(
    ({ state }) => state === "applied" || state === "probable" || (ignoreDraining && state === "draining"),
  );

/** A name that matches nothing is an error, or a pipeline with a typo in it would pass. */
function chosen(
  names: readonly string[],
  { namespace, gateway }: StatusFlags,
  sources: Sources,
  world: World,
): Policy[] {
  const all = ownPolicies(world);
  if (gateway !== undefined && ![...sources.gateways(), ...all.map((policy) => policy.gateway)].includes(gateway))
    throw new InputError(
      `there is no gateway ${quoted(gateway)}; those known are: ${listed(sources.gateways()) || "none"}`,
    );
  const ids = names.map((name) => (name.includes("/") ? name : `${namespace ?? "default"}/${name}`));
  const policies = all.filter(
    (policy) =>
      (gateway ?? policy.gateway) === policy.gateway &&
      (ids.length > 0 ? ids.includes(policy.id) : (namespace ?? policy.namespace) === policy.namespace),
  );
  const missing = ids.filter((id) => !policies.some((policy) => policy.id === id));
  if (missing.length > 0)
    throw new InputError(`there is no stored patch policy ${listed(missing)}${gateway ? ` on ${gateway}` : ""}`);
  return policies;
}

async function statusesOf(names: readonly string[], flags: StatusFlags, sources: Sources): Promise<PolicyStatus[]> {
  const policies = chosen(names, flags, sources, sources.world());
  const ids = new Set(policies.map(({ id }) => id));
  const statuses: PolicyStatus[] = [];
  for (const gateway of new Set(policies.map((policy) => policy.gateway).sort())) {
    const live = await sources.freshProxies(gateway, deadline());
    const world = sources.world();
    const observation = await observe(gateway, live, world, deadline());
    for (const policy of observation.policies)
      if (ids.has(policy.id)) statuses.push(policyStatus(policy, observation, world));
  }
  return statuses;
}

/** A proxy that has refused some update before looks as if it refused this one, until the update reaches it. */
const rejectionsBelieved = 6;

async function waitFor(read: () => Promise<PolicyStatus[]>, flags: StatusFlags): Promise<PolicyStatus[]> {
  const end = performance.now() + flags.timeout * 1000;
  for (let rejections = 0; ;) {
    const statuses = await read();
    rejections = statuses.some(({ state }) => state === "rejected") ? rejections + 1 : 0;
    if (inEffect(statuses, flags) || rejections >= rejectionsBelieved) return statuses;
    if (performance.now() >= end) {
      process.stderr.write(`patchwarden: gave up waiting after ${flags.timeout} s\n`);
      return statuses;
    }
    await sleep(1000);
  }
}
