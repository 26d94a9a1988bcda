import { subjectOf } from "../kube/object.js";
import type { BaseSource, World } from "../review/ports.js";
import type { ReviewRequest } from "../review/verdict.js";
import type { Scheduler } from "./scheduler.js";

/** One round of the twin answers many reviews at once. Each then queues again, or together they would hold the thread. */
export function inTurns(world: World, { change }: ReviewRequest, scheduler: Scheduler): World {
  const bases: BaseSource = {
    current: (gateway, signal) => world.bases.current(gateway, signal),
    async whatIf(changes, gateways, signal) {
      const answers = await world.bases.whatIf(changes, gateways, signal);
      await scheduler.turn(subjectOf(change).metadata.namespace ?? "");
      return answers;
    },
  };
  return { ...world, bases };
}
