import type { ResourceType } from "../../xds/resource.js";
import type { ResourceChange, Snapshot } from "../../xds/snapshot.js";
import type { InspectContext } from "./inspect.js";
import type { Fault } from "./rule.js";

export interface ResourceFault extends Fault {
  readonly type: ResourceType;
  readonly name: string;
}

/** What Envoy refuses of `changes` because of other resources in `config`, or of the copy that it already runs. */
export function faultsAcross(
  _changes: readonly ResourceChange[],
  _config: Snapshot,
  _context: InspectContext,
): ResourceFault[] {
  return [];
}
