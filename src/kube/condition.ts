/** A condition that Envoy Gateway sets to False: on an object, or on one of its listeners, parents or ancestors. */
export interface FalseCondition {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  /** The listener that it is about, for a Gateway or ListenerSet. */
  readonly listener?: string;
  readonly type: "Accepted" | "ResolvedRefs";
  readonly reason: string;
  readonly message: string;
}
