import type { ReviewRequest } from "../checks/context.js";
import { subjectOf } from "../kube/object.js";
import { isPatchReview } from "../kube/patch-review.js";
import type { World } from "../review/ports.js";
import type { Scheduler } from "./scheduler.js";

/** Namespaces take turns. Anyone may send a PatchReview, so each sender counts as a namespace. */
export const queueKeyOf = ({ change, requester }: ReviewRequest): string =>
  isPatchReview(subjectOf(change)) ? `user ${requester?.username}` : (subjectOf(change).metadata.namespace ?? "");

/** The world of one review, which goes on after each pause or wait only when it is its namespace's turn. */
export function inTurns(world: World, request: ReviewRequest, scheduler: Scheduler): World {
  const namespace = queueKeyOf(request);
  const { bases, proxies } = world;
  return {
    ...world,
    bases: {
      current: (gateway, signal) => scheduler.after(namespace, bases.current(gateway, signal)),
      whatIf: (changes, gateways, signal) => scheduler.after(namespace, bases.whatIf(changes, gateways, signal)),
    },
    proxies: { current: (gateway, signal) => scheduler.after(namespace, proxies.current(gateway, signal)) },
    pause: () => scheduler.pause(namespace),
  };
}
