import type { Sandbox } from "../../adapters/envoy/sandbox.js";
import { follow } from "../../traffic/request/follow.js";
import { answerFor } from "./backends.js";
import { unknown, type Observation, type Probe, type Responder, type Subject } from "./probe.js";
import { doubtOnLimit, doubtOnRefusal } from "./protections.js";
import { serve } from "./served.js";
import { withLongTimeouts } from "./timeouts.js";

/** One Envoy for all of `probes`, so that a rate limit counts across them. */
export async function byEnvoy(sandbox: Sandbox, subject: Subject, probes: readonly Probe[]): Promise<Responder> {
  let answers = probes[0]?.stubs ?? new Map<string, never>();
  const served = await serve(sandbox, withLongTimeouts(subject, probes), {
    clients: probes,
    answerTo: (stub) => answerFor(stub, answers),
  });
  return {
    async observe(probe) {
      answers = probe.stubs;
      const { protections } = follow(probe.request, subject.config, subject.schema);
      const [onLimit, onRefusal] = [doubtOnLimit, doubtOnRefusal].map((doubt) =>
        protections.map((protection) => doubt(protection, probe, subject)).find(Boolean),
      );
      const seen: Observation[] = probe.parallel ? await served.sendTogether(probe, probe.repeat) : [];
      while (seen.length < probe.repeat && seen.at(-1)?.kind !== "unknown") seen.push(await served.send(probe));
      return seen.map((each) => {
        const doubt = each.kind !== "answered" ? undefined : each.arrival ? onLimit : each.status === 401 && onRefusal;
        return doubt ? unknown(doubt) : each;
      });
    },
    close: () => served.stop(),
  };
}
