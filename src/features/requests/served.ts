import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { enterNetwork, type Network } from "../../adapters/envoy/network.js";
import type { Ending, Sandbox } from "../../adapters/envoy/sandbox.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import { entriesOnPort } from "../../traffic/request/chains.js";
import { needsProxyHeader } from "../../traffic/request/follow.js";
import type { Request } from "../../traffic/request/request.js";
import { entriesOf } from "../../traffic/table/entries.js";
import { boundPort } from "../../traffic/walk.js";
import { stubbed, type Stub } from "./backends.js";
import { admin, bootstrapFor, servedListeners, unrunHeader } from "./bootstrap.js";
import { exchange } from "./client.js";
import { Credentials } from "./credentials.js";
import { unknown, type Arrival, type Observation, type Sending, type StubAnswer, type Subject } from "./probe.js";
import { serveStubs } from "./stub-server.js";

export interface Plan {
  /** All that may be sent, for the addresses and certificates that it needs. */
  readonly clients: readonly Pick<Sending, "from" | "clientCertificate">[];
  /** Undefined gives the default: 200, and to a request for a key set the stand-in keys. */
  readonly answerTo: (stub: Stub, arrival: Arrival) => StubAnswer | undefined;
}

/** A confined Envoy that serves one config in front of stubs. */
export interface Served {
  /** Where Envoy refused the config or has died, the observation is `unknown` and says so. */
  send(sending: Sending): Promise<Observation>;
  /** Sends that many at once. */
  sendTogether(sending: Sending, count: number): Promise<Observation[]>;
  /** Gives the errors that Envoy logged. */
  stop(): Promise<string[]>;
}

const args = "-c envoy.json --concurrency 1 --disable-hot-restart --log-level error --log-format %v".split(" ");

const startupMs = 60_000;
const lifetimeMs = 600_000;

/** Tells the requests that are under way together apart at the stubs. */
const numberHeader = "x-patchwarden-request";

/** Lua names a script by its first line, which can hold a key. */
const withoutScripts = (text: string): string => text.replaceAll(/\[string ".*"\](?=:\d)/g, "[script]");

const linesOf = ({ stderr }: Ending): string[] =>
  [...new Set(withoutScripts(stderr).split("\n"))].filter((line) => line.trim() !== "").map((line) => clip(line, 500));

/** Envoy quotes the whole bootstrap before it says which constraint is broken, and that can hold secrets. */
function causeOf({ kind, stderr }: Ending, hasServed: boolean): string {
  if (kind !== "exited") return kind === "timeout" ? "Envoy ran out of time" : "Envoy crashed";
  if (hasServed) return "Envoy exited while it served";
  const cause = /Proto constraint validation failed.*/.exec(stderr)?.[0] ?? stderr.trim().split("\n").at(-1) ?? "";
  const lead = /Invalid path|file \S+ does not exist|Environment variable/.test(cause)
    ? "the config reads a file or a variable, and a test's Envoy sees none of yours"
    : "Envoy refuses the config";
  return `${lead}: ${clip(withoutScripts(cause), 1000)}`;
}

const boundAddress = (listener: JsonObject): string => stringAt(listener, "address", "socket_address", "address") ?? "";

function hostOf(listener: JsonObject, from: string | undefined): string {
  const address = boundAddress(listener);
  if (address !== "::") return address === "0.0.0.0" ? "127.0.0.1" : address;
  const takesBoth = objectAt(listener, "address", "socket_address")?.ipv4_compat === true;
  return takesBoth && !isIPv6(from ?? "") ? "127.0.0.1" : "::1";
}

function keySetClusters({ config, schema }: Subject): Set<string | undefined> {
  const filters = entriesOf(config, schema).flatMap(({ manager }) => objectsAt(manager?.node, "http_filters"));
  const providers = filters.flatMap((filter) => Object.values(objectAt(filter, "typed_config", "providers") ?? {}));
  return new Set(providers.map((provider) => stringAt(provider, "remote_jwks", "http_uri", "cluster")));
}

async function isReady(network: Network): Promise<boolean> {
  const socket = await network.connect(admin).catch(() => undefined);
  const request: Request = {
    scheme: "http",
    hostname: admin.host,
    port: 80,
    path: "/ready",
    method: "GET",
    headers: [],
  };
  const answer = socket && (await exchange(socket, request));
  return answer?.kind === "answered" && answer.status === 200;
}

export async function serve(sandbox: Sandbox, subject: Subject, { clients, answerTo }: Plan): Promise<Served> {
  const credentials = new Credentials(clients.flatMap(({ clientCertificate }) => clientCertificate ?? []));
  const addresses = [...clients.map(({ from }) => from ?? ""), ...servedListeners(subject).map(boundAddress)];
  const own = [...new Set(addresses)].filter((address) => !/^(0\.0\.0\.0|::1?|127\..*|)$/.test(address));
  const enclosure = await sandbox.enclose();
  const network = await enterNetwork(enclosure, own).catch(async (error: unknown) => {
    await enclosure.close();
    throw error;
  });

  const arrivals = new Map<string | undefined, Arrival>();
  const keySets = keySetClusters(subject);
  const dropStubs = serveStubs(network.server, stubbed(subject).stubs, credentials.server, (stub, arrival) => {
    if (stub.isRouted) arrivals.set(arrival.headers[numberHeader], arrival);
    return answerTo(stub, arrival) ?? (keySets.has(stub.cluster) ? { body: credentials.keySet() } : {});
  });

  let failure: string | undefined;
  let hasServed = false;
  const files = { "envoy.json": JSON.stringify(bootstrapFor(subject, credentials, network.port)) };
  const running = enclosure.run({ args, files, timeoutMs: lifetimeMs });
  const ended = running.then(
    (ending) => (failure ??= causeOf(ending, hasServed)),
    (error: unknown) => (failure = String(error)),
  );
  async function stop(): Promise<string[]> {
    dropStubs();
    await Promise.all([enclosure.close(), network.close()]);
    const ending = await running;
    return ending.kind === "exited" ? [] : linesOf(ending).slice(0, 10);
  }
  const late = performance.now() + startupMs;
  while (failure === undefined && !(await isReady(network))) {
    if (performance.now() > late) failure = `Envoy was not ready in ${startupMs / 1000} s: something stays warming`;
    await sleep(20);
  }
  hasServed = true;

  async function send(
    { request, body, from, claims, clientCertificate }: Sending,
    number?: string,
  ): Promise<Observation> {
    if (failure !== undefined) return unknown(failure);
    const [entry] = entriesOnPort(entriesOf(subject.config, subject.schema), request);
    if (!entry) return { kind: "closed", reason: `nothing listens on port ${request.port}` };
    const [host, port] = [hostOf(entry.settings, from), boundPort(entry.settings) ?? request.port];
    if (from !== undefined && isIPv6(from) !== isIPv6(host))
      return unknown(`the listener takes no connection of the IP family of ${from}`);
    const socket = await network.connect({ host, port, localAddress: from }).catch((error: Error) => error);
    if (socket instanceof Error) return unknown(failure ?? `no connection to Envoy: ${socket.message}`);
    if (needsProxyHeader(entry))
      socket.write(`PROXY TCP${isIPv6(host) ? 6 : 4} ${from ?? host} ${host} 50000 ${port}\r\n`);
    const headers = [
      ...request.headers,
      ...(claims ? [["authorization", `Bearer ${credentials.token(claims)}`] as const] : []),
      ...(number ? [[numberHeader, number] as const] : []),
    ];
    arrivals.delete(number);
    const seen = await exchange(
      socket,
      { ...request, headers },
      body,
      credentials.clients.get(clientCertificate ?? ""),
    );
    // A crash closes the connection too, and must not pass for a refusal.
    if (seen.kind === "closed" && !(await isReady(network))) return unknown(await ended);
    if (seen.kind !== "answered") return seen;
    const family = seen.headers[unrunHeader];
    if (family)
      return unknown(`it meets the ${family} filter, which needs a module, a file or a service that a test lacks`);
    return { ...seen, arrival: arrivals.get(number) };
  }
  return {
    send: (sending) => send(sending),
    sendTogether: (sending, count) => Promise.all(Array.from({ length: count }, (_, at) => send(sending, `${at}`))),
    stop,
  };
}
