import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import type { Duplex } from "node:stream";
import { withTimeout } from "../../../lib/deadline.js";
import { child, stringAt, type Json } from "../../../lib/json.js";
import type { EnvoyAnswer, EnvoyIdentity, RealEnvoy, Unavailable } from "../../../review/ports.js";

const unreachable: Unavailable = { kind: "unavailable", reason: "patchwarden's Envoy pod does not answer" };
const late: Unavailable = { kind: "unavailable", reason: "patchwarden's Envoy pod did not answer in time" };

const identifyTimeoutMs = 5000;

/** The pod runs tenants' config, so only the members that the port has are taken from it. */
function readAnswer(body: Json): EnvoyAnswer | EnvoyIdentity {
  const [kind, build = "", text = ""] = ["kind", "build", "text"].map((member) => stringAt(body, member));
  if (kind === "found" || kind === "loads") return { kind, build };
  if (kind === "refused") return { kind, build, text };
  if (kind === "aborted") return { kind, build, text, isSegfault: child(body, "isSegfault") === true };
  return { kind: "unavailable", reason: stringAt(body, "reason") ?? unreachable.reason };
}

/** The Envoy behind a runner. Reviews learn from memory whether it is there, so one that is lost costs them no time. */
export class RemoteEnvoy implements RealEnvoy {
  identity: EnvoyIdentity = unreachable;

  constructor(private readonly connect: () => Duplex) {}

  identify(): Promise<EnvoyIdentity> {
    return Promise.resolve(this.identity);
  }

  /** Asks the pod who it is now. */
  async refresh(signal: AbortSignal): Promise<void> {
    const answer = await withTimeout(identifyTimeoutMs, signal, (limited) => this.#ask(undefined, limited));
    this.identity = answer.kind === "found" || answer.kind === "unavailable" ? answer : unreachable;
  }

  async validate(bootstrap: string, signal: AbortSignal): Promise<EnvoyAnswer> {
    const answer = await this.#ask(bootstrap, signal);
    return answer.kind === "found" ? unreachable : answer;
  }

  async #ask(body: string | undefined, signal: AbortSignal): Promise<EnvoyAnswer | EnvoyIdentity> {
    const request = http.request({
      method: body === undefined ? "GET" : "POST",
      createConnection: this.connect,
      signal,
    });
    try {
      const [response] = (await once(request.end(body), "response")) as [http.IncomingMessage];
      return readAnswer((await json(response)) as Json);
    } catch {
      return signal.aborted ? late : unreachable;
    } finally {
      request.on("error", () => undefined).destroy();
    }
  }
}
