import { Random } from "../generate/random.js";
import { contents } from "./texts.js";
import { pickField, textFrom, withField, type Context } from "./values.js";

/** How often each kind is changed. */
const shares = {
  BackendTrafficPolicy: 22,
  ClientTrafficPolicy: 16,
  SecurityPolicy: 14,
  HTTPRoute: 14,
  EnvoyProxy: 10,
  EnvoyExtensionPolicy: 4,
  Gateway: 4,
  GRPCRoute: 3,
  HTTPRouteFilter: 3,
  Backend: 3,
  BackendTLSPolicy: 2,
  ConfigMap: 2,
  ListenerSet: 2,
  TLSRoute: 0.5,
  TCPRoute: 0.5,
  UDPRoute: 0.5,
  ReferenceGrant: 0.5,
};

/** A new object of these kinds attaches by itself. Nothing would refer to a new one of another. */
const attaching = /(Policy|Route)$/;

const triesPerField = 4;

/** A create has no `before`, and a delete no `after`. */
export interface Candidate {
  readonly before?;
  readonly after?;
  /** The fields that were set, for reports. */
  readonly about: string;
}

function editedConfigMap(before, context: Context): Candidate {
  const [key] = Object.keys(before.data);
  const data = { [key]: textFrom([contents[before.metadata.name]], {}, context) };
  return { before, after: { ...before, data }, about: `ConfigMap ${key}` };
}

/**
 * The candidates for one change, without end: the first that the API server takes is the change. Each choice of fields
 * gets several tries, so that fields with strict rules are not left out.
 */
export function* candidates(
  key: string,
  stored: readonly object[],
  specSchemas: Map<string, object>,
): Generator<Candidate> {
  const random = new Random(key);
  const kind = random.weighted(Object.entries(shares).map(([name, share]) => [share, name] as const));
  const context = { random, oddness: random.pick([0, 0.15, 0.3, 0.6]) };
  const before = random.pick(stored.filter((object) => object.kind === kind));
  if (kind !== "Gateway" && random.chance(0.02)) yield { before, about: `delete ${kind}` };
  while (kind === "ConfigMap") yield editedConfigMap(before, context);

  const place = { schema: specSchemas.get(kind), field: kind };
  const isNew = attaching.test(kind) && random.chance(0.5);
  const metadata = { name: "generated", namespace: "shop" };
  const object = isNew ? { apiVersion: before.apiVersion, kind, metadata } : before;
  for (;;) {
    const fields = Array.from({ length: random.pick([1, 1, 2, 3]) }, () => pickField(place, random));
    const about = `${isNew ? "create" : "update"} ${kind} ${fields.map((keys) => keys.join(".")).join(" ")}`;
    for (let tries = 0; tries < triesPerField; tries++) {
      const spec = fields.reduce((value, keys) => withField(value, keys, place, context), object.spec);
      yield { before: isNew ? undefined : before, after: { ...object, spec }, about };
    }
  }
}
