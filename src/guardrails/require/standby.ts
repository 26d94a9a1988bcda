import type { GatewayId } from "../../kube/gateway-id.js";
import { memoised } from "../../lib/memo.js";
import type { Environment } from "../../patch/environment.js";
import { replay, type Replay } from "../../patch/replay.js";
import { otherNamesOf } from "../../traffic/renames.js";
import { trafficListenerNames } from "../../traffic/walk.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** A listener as it would be under another name that it can take at any time. */
export interface Standby {
  readonly current: string;
  readonly name: string;
  readonly config: Snapshot;
}

/** Kept so that the replays on them are. */
const renamedBases = memoised((_base: Snapshot) => new Map<string, Snapshot>());

function renamed(base: Snapshot, from: string, name: string): Snapshot {
  const config =
    renamedBases(base).get(name) ?? base.replace("Listener", from, { ...base.get("Listener", from), name });
  renamedBases(base).set(name, config);
  return config;
}

export function standbysOf({ base, runs }: Replay, gateway: GatewayId, environment: Environment): Standby[] {
  const policies = runs.map(({ policy }) => policy);
  return trafficListenerNames(base).flatMap((current) =>
    otherNamesOf(current, base, gateway, environment).map((name) => ({
      current,
      name,
      config: replay(renamed(base, current, name), policies, environment.schema).config,
    })),
  );
}
