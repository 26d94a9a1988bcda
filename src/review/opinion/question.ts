import { inspect } from "../../envoy/inspect.js";
import { referencesOf } from "../../envoy/references.js";
import type { Named } from "../../envoy/rejections.js";
import { unlimited } from "../../lib/budget.js";
import { isList, isObject, objectsAt, toPointer } from "../../lib/json.js";
import type { Json, JsonObject, Path } from "../../lib/json.js";
import type { Simulation } from "../../patch/simulation.js";
import { staticNames } from "../../xds/bootstrap.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { EnvoyAnswer } from "../ports.js";
import type { Ask } from "./ask.js";
import { asCluster, asListener, bootstrapAround } from "./bootstrap.js";
import { pathAsSent, selectionOf } from "./selection.js";
import { withStandIns, type Sendable, type StandInOptions } from "./stand-ins.js";

/** One version of a resource. Of its long lists, only what differs from `other` is sent. */
export interface Subject extends Named {
  readonly resource: JsonObject;
  readonly other?: JsonObject;
}

export interface Sent extends Named {
  readonly node: JsonObject;
  /** Whether Envoy gets what is at this place as it is, and acts on all of it at load. */
  readonly settles: (path: Path) => boolean;
}

export interface Question {
  /** In JSON. */
  readonly bootstrap: string;
  readonly sent: readonly Sent[];
  /** Whether there is a decoy for something that was withheld. */
  readonly hasDecoys: boolean;
}

export const put = async ({ sent, bootstrap }: Question, ask: Ask): Promise<EnvoyAnswer> =>
  sent.length === 0 ? { kind: "loads", build: "" } : ask(bootstrap);

const overlaps = (a: Path, b: Path): boolean => a.every((key, depth) => depth >= b.length || key === b[depth]);

/** A proxy passes over a resource that has the name of a static one. API listeners and LEDS differ when they are static. */
const loadsAsStatic = ({ type, name, resource }: Subject, { bootstrap }: Simulation): boolean =>
  !staticNames(bootstrap, type).includes(name) &&
  !("api_listener" in resource) &&
  !objectsAt(resource, "endpoints").some((locality) => locality.leds_cluster_locality_config);

function addTexts(node: Json, texts: Set<string>): void {
  if (typeof node === "string") texts.add(node);
  else if (isList(node) || isObject(node)) for (const member of Object.values(node)) addTexts(member, texts);
}

/** Any text may be a cluster's name to some extension. */
function clustersNamedBy(sent: readonly Sent[], config: Snapshot, { unlisted, schema }: Simulation): string[] {
  const texts = new Set<string>();
  for (const { node } of sent) addTexts(node, texts);
  const assumed = unlisted.includes("Cluster")
    ? sent.flatMap(({ type, node }) => referencesOf(type, node, schema).filter(({ to }) => to === "Cluster"))
    : [];
  return [...[...texts].filter((text) => config.get("Cluster", text)), ...assumed.map(({ name }) => name)];
}

/** A bootstrap that holds the subjects, and stand-ins for what they need of `config`. */
export function questionOn(
  subjects: readonly Subject[],
  config: Snapshot,
  simulation: Simulation,
  manner: Pick<StandInOptions, "skips" | "withDecoys"> = {},
): Question {
  const { schema, build, bootstrap } = simulation;
  const shared = { schema, build };
  const harmless = (node: JsonObject, type: string): Sendable => withStandIns(node, schema.message(type), shared);

  const secrets = new Map<string, JsonObject>();
  const staticSecrets = objectsAt(bootstrap, "static_resources", "secrets");
  const addSecret: StandInOptions["addSecret"] = (name, member, isStatic) => {
    const secret = isStatic ? staticSecrets.find((each) => each.name === name) : config.get("Secret", name);
    const node = secret?.[member] && withStandIns(secret, schema.resource("Secret"), shared).node;
    if (isObject(node)) secrets.set(name, node);
    return isObject(node);
  };

  let hasDecoys = false;
  const sent = subjects.flatMap((subject): Sent[] => {
    if (!loadsAsStatic(subject, simulation)) return [];
    const { type, name, resource, other } = subject;
    const selection = selectionOf(type, resource, other);
    const needsBootstrap = bootstrap
      ? []
      : inspect(resource, schema.resource(type), { schema, build, bootstrap, budget: unlimited() }, other).filter(
          ({ code }) => code === "PW861",
        );
    const hidden = new Set(needsBootstrap.map(({ path }) => toPointer(path)));
    const options = { ...shared, ...manner, selection, hidden, addSecret };
    const { node, unsettled, hasDecoy } = withStandIns(resource, schema.resource(type), options);
    hasDecoys ||= hasDecoy;
    const settles = (path: Path): boolean => {
      const place = pathAsSent(resource, path, selection);
      return place !== undefined && !unsettled.some((other) => overlaps(place, other));
    };
    return node ? [{ type, name, node, settles }] : [];
  });

  const resources = {
    listeners: sent.map(asListener).filter((listener) => listener !== undefined),
    clusters: sent.map(asCluster).filter((cluster) => cluster !== undefined),
    secrets: [...secrets.values()],
  };
  const needed = clustersNamedBy(sent, config, simulation);
  return { sent, hasDecoys, bootstrap: JSON.stringify(bootstrapAround(resources, needed, bootstrap, harmless)) };
}
