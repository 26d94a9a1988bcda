import type { GatewayId } from "../../kube/gateway-id.js";
import type { JsonObject } from "../../lib/json.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Request } from "../../traffic/request/request.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** By name in lower case. The values of a repeated header are joined with ", ". */
export type HeaderValues = Readonly<Record<string, string>>;

/** What a client sends. */
export interface Sending {
  readonly request: Request;
  readonly body?: string;
  /** The client's address. */
  readonly from?: string;
  /** The name in a stand-in certificate that the gateway trusts. */
  readonly clientCertificate?: string;
  /** Those of a bearer token that the gateway's JWT providers take for signed. */
  readonly claims?: JsonObject;
}

/** What a stub answers. An auth or rate limit service that speaks gRPC says the same in its own terms. */
export interface StubAnswer {
  readonly status?: number;
  readonly headers?: HeaderValues;
  readonly body?: string;
  readonly delayMs?: number;
}

/** By any name of a backend that `namesOf` gives. */
export type StubAnswers = ReadonlyMap<string, StubAnswer>;

export interface Expectation {
  readonly status?: number;
  readonly closed?: boolean;
  readonly headers?: HeaderValues;
  readonly withoutHeaders?: readonly string[];
  readonly body?: string;
  /** A backend's name, or `none`. */
  readonly backend?: string;
  readonly path?: string;
  readonly backendHeaders?: HeaderValues;
  readonly withoutBackendHeaders?: readonly string[];
  /** How many of the repeats must meet it. Without it, all. */
  readonly atLeast?: number;
}

/** One item of a case's `requests`. */
export interface Probe extends Sending {
  readonly gateway?: GatewayId;
  readonly repeat: number;
  readonly parallel: boolean;
  readonly stubs: StubAnswers;
  readonly expect: Expectation;
}

/** A request as a backend got it. */
export interface Arrival {
  /** Such as `Service shop/web:80`. */
  readonly backend: string;
  readonly cluster: string;
  readonly path?: string;
  readonly headers: HeaderValues;
}

export interface Answered {
  readonly kind: "answered";
  readonly status: number;
  readonly headers: HeaderValues;
  readonly body: string;
  /** At the backend that the route chose. Auth services and mirrors do not count. */
  readonly arrival?: Arrival;
}

/** What became of one request. `unknown` is no outcome at all, and fails any expectation. */
export type Observation = Answered | { readonly kind: "closed" | "unknown"; readonly reason: string };

/** The config under test. */
export interface Subject {
  readonly config: Snapshot;
  readonly schema: Schema;
  readonly bootstrap?: JsonObject;
  readonly unlisted?: readonly ResourceType[];
  /** Why no proxy would serve it. */
  readonly refusal?: string;
}

/** Envoy or the model, for one gateway during one case. */
export interface Responder {
  /** One observation for each repeat. */
  observe(probe: Probe): Promise<Observation[]>;
  /** Gives the errors that were logged meanwhile. */
  close(): Promise<string[]>;
}

export const unknown = (reason: string): Observation => ({ kind: "unknown", reason });
