import type { Fact } from "../findings/fact.js";
import type { MayDo } from "../kube/access.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { Change } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import type { ObjectStore } from "../kube/store.js";
import type { Codes } from "../lib/code.js";
import type { Environment } from "../patch/environment.js";
import type { Snapshot } from "../xds/snapshot.js";

/** One change's part in the effect of a whole commit. */
export interface Share {
  /** Whether it is to blame for anything on that gateway. */
  readonly hasPartIn: (gateway: GatewayId) => boolean;
  /** Whether the fact is put on another change. */
  readonly isOthers: (fact: Fact) => boolean;
  /** What guardrails hold against it, of all that its namespace's changes do to the final config. */
  readonly outcomes: readonly Fact[];
}

export interface ReviewRequest {
  readonly change: Change;
  /** Absent in the background audit, and in `check` without `--as`. */
  readonly requester?: Requester;
  readonly dryRun?: boolean;
  /** The objects whose faults count as already stored, where those are not the world's. */
  readonly settled?: ObjectStore;
  readonly share?: Share;
  /** The object is already stored, and is judged as if it were new. */
  readonly audit?: boolean;
  /** The verdict is to list what must be stored first. Those are other namespaces' policies, and not for the requester. */
  readonly listsWrites?: boolean;
}

/** The operator's choices. */
export interface ReviewOptions {
  /** Deny a policy that cannot be checked. */
  readonly failClosed?: boolean;
  /** Users, or groups, that apply a commit in any order, such as Flux and Argo CD. */
  readonly anyOrderRequesters?: readonly string[];
  /** On a gateway whose proxies reject its config, admit only the changes that fix it. */
  readonly freezeRejected?: boolean;
  /** Nothing is yet to come, as in a pull request. */
  readonly wholeResult?: boolean;
  /** The user that patchwarden itself writes policies as. */
  readonly ownAccount?: string;
  /** False where patchwarden may not store the policies that `require.supply` asks for. */
  readonly supply?: boolean;
  /** False where it may not give policies the new name of their listener. */
  readonly followRenames?: boolean;
  /** False where it may not suspend a tenant's operation that stands in the platform's way. */
  readonly suspend?: boolean;
}

/** All that a check or a guardrail rule may know, besides what the change does to a gateway. */
export interface Context extends ReviewRequest, Environment {
  readonly options: ReviewOptions;
  /** Milliseconds since the epoch. */
  readonly now: number;
  /** Whether the policy under review may wait for its target. It is for wording: `grade` draws the conclusion. */
  readonly mayWait: boolean;
  readonly catalogue: Codes;
  /** Absent where there is no API server to ask. */
  readonly mayDo?: MayDo;
  /** A gateway's unpatched config if these changes were stored, and not the one under review. Undefined if that is unknown. */
  readonly baseAfter?: (changes: readonly Change[], gateway: GatewayId) => Promise<Snapshot | undefined>;
  /** The other changes of the commit. */
  readonly alongside?: readonly Change[];
  /** Awaited during long work, so that a server can answer others meanwhile. */
  readonly pause?: () => Promise<void>;
}
