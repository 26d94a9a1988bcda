import { withoutBookkeeping } from "../../adapters/cluster/slim.js";
import { apiGroup, type KubeObject, type Labels } from "../../kube/object.js";
import { pauser } from "../../lib/deadline.js";
import { numberAt } from "../../lib/json.js";
import type { Environment } from "../../patch/environment.js";
import type { Replay, Run } from "../../patch/replay.js";
import type { Schema } from "../../xds/schema.js";
import { isExact, type Observation } from "../status/policy.js";
import { inputsOf } from "./inputs.js";
import type { RecordedPolicy, State } from "./record.js";
import { safeConfig, safePolicy } from "./secrets.js";

export const breakGlassKey = `${apiGroup}/break-glass`;

const unlessEmpty = (key: string, map: Labels): Record<string, Labels> =>
  Object.keys(map).length > 0 ? { [key]: map } : {};

/** A stored object as it would be applied. Leave to skip the webhook was given for one write, so it is not carried over. */
export function manifestOf(object: KubeObject): KubeObject {
  const { name, namespace = "default", labels = {}, annotations = {} } = withoutBookkeeping(object).metadata;
  const { [breakGlassKey]: _reason, ...kept } = annotations;
  const metadata = { name, namespace, ...unlessEmpty("labels", labels), ...unlessEmpty("annotations", kept) };
  return { apiVersion: object.apiVersion, kind: object.kind, metadata, spec: object.spec ?? {} };
}

/** Names one version of a stored object's spec. A hash would do as well, but would let a short password be guessed. */
export const versionOf = (object: KubeObject): NonNullable<RecordedPolicy["withheld"]> => ({
  uid: object.metadata.uid ?? "",
  generation: numberAt(object, "metadata", "generation") ?? 0,
});

function recordedPolicy({ policy: { object }, steps }: Run, schema: Schema): RecordedPolicy {
  const safe = safePolicy(object, steps, schema);
  return safe === object
    ? { manifest: manifestOf(object) }
    : { manifest: manifestOf(safe), withheld: versionOf(object) };
}

/** What to record of a gateway whose proxies have all accepted its config. */
export async function stateOf(
  { gateway, lookup, proxies }: Observation,
  replay: Replay,
  environment: Environment,
): Promise<State> {
  const { schema } = environment;
  const inputs = await inputsOf(gateway, environment);
  const running = proxies.filter(({ terminating }) => !terminating);
  const pause = pauser();
  const policies: RecordedPolicy[] = [];
  for (const run of replay.runs) {
    policies.push(recordedPolicy(run, schema));
    await pause();
  }
  return {
    gateway,
    policies,
    inputs,
    base: isExact(lookup) ? await safeConfig(replay.base, schema) : undefined,
    config: await safeConfig(running[0]?.dump.config ?? replay.config, schema),
    proxies: running.length,
  };
}
