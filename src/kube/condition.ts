/** A conflicted listener is not served, and has no other condition that says so. */
export const failingStatus = { Accepted: "False", ResolvedRefs: "False", Conflicted: "True" } as const;

/** A condition by which Envoy Gateway turns down an object, or one of its listeners, parents or ancestors. */
export interface FalseCondition {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  /** The listener that it is about, for a Gateway or ListenerSet. */
  readonly listener?: string;
  readonly type: keyof typeof failingStatus;
  readonly reason: string;
  readonly message: string;
}
