import type { Manifest } from "../adapters/files/manifests.js";
import { readRepository } from "../adapters/files/repository/index.js";
import { asStored, distinct } from "../adapters/files/stored.js";
import { servicesFor } from "../kube/assumed-services.js";
import { keyOf, nameOf, type KubeObject } from "../kube/object.js";
import { MemoryStore } from "../kube/store.js";
import { listed } from "../lib/text.js";
import { isTypoOf } from "../lib/typo.js";
import { policyKind } from "../patch/policy.js";
import { withCrdDefaults, type Crds } from "../release/crds.js";
import { asksForExpansion } from "../rewrite/annotations.js";
import { isExpanded } from "../rewrite/record.js";
import type { Commit } from "./commit.js";
import { readSettings, type Settings } from "./file-settings.js";
import type { SourceFlags } from "./flags.js";
import type { SourceUse } from "./sources.js";

/** What files say is stored, for a command that reads no cluster. */
export interface FileObjects {
  readonly objects: MemoryStore;
  /** The manifest of each stored object, by its key. */
  readonly manifests: ReadonlyMap<string, Manifest>;
  readonly settings: Settings;
  readonly notes: readonly string[];
}

const objectsOf = (manifests: readonly Manifest[]): KubeObject[] => manifests.map(({ object }) => object);

/**
 * A repository seldom holds all the Services that its routes name, and without one Envoy Gateway makes no cluster. One
 * is taken to be really missing where the files are a cluster's export or have one of nearly its name, and where a
 * change to `--resources` names a new one in a namespace whose Services those list.
 */
function assumedServices(stored: readonly KubeObject[], commit: Commit | undefined): KubeObject[] {
  if (stored.some(({ kind, metadata }) => kind === "Service" && metadata.uid)) return [];
  const submitted = objectsOf(commit?.submissions ?? []);
  const services = [...stored, ...submitted].filter(({ kind }) => kind === "Service");
  const usedBefore = new Set(servicesFor(stored).map(keyOf));
  // One that moves into the repository was somewhere before.
  const isGiven = (wanted: KubeObject): boolean =>
    (commit?.trees && usedBefore.has(keyOf(wanted)) ? stored : services).some(
      (given) => keyOf(given) === keyOf(wanted),
    );
  const isMisspelt = ({ metadata }: KubeObject): boolean =>
    services.some(
      (given) => given.metadata.namespace === metadata.namespace && isTypoOf(metadata.name, given.metadata.name),
    );
  const isUnlisted = (wanted: KubeObject): boolean =>
    !commit?.trees &&
    !usedBefore.has(keyOf(wanted)) &&
    stored.some(({ kind, metadata }) => kind === "Service" && metadata.namespace === wanted.metadata.namespace);
  return servicesFor([...stored, ...submitted]).filter(
    (wanted) => !isGiven(wanted) && !isMisspelt(wanted) && !isUnlisted(wanted),
  );
}

/** Stored objects are taken as they are, and Envoy Gateway ignores annotations. */
function unexpandedNotes(stored: readonly KubeObject[], commit: Commit | undefined): string[] {
  const replaced = new Set(objectsOf([...(commit?.submissions ?? []), ...(commit?.trees?.old ?? [])]).map(keyOf));
  const idle = stored.filter(
    (each) => each.kind === policyKind && !replaced.has(keyOf(each)) && asksForExpansion(each) && !isExpanded(each),
  );
  const fix = "Expand them with `patchwarden fix`, or give them among the changes";
  return idle.length > 0
    ? [
        `These stored policies' merges or templates are not expanded, and so do nothing: ${listed(idle.map(nameOf))}. ${fix}`,
      ]
    : [];
}

export function readFileObjects(flags: SourceFlags, { commit, translates }: SourceUse, crds: Crds): FileObjects {
  const resources = readRepository(flags.resources ?? [], flags);
  const given = distinct(resources.manifests);
  const { old = [], next = commit?.submissions.filter(({ deleted }) => !deleted) ?? [] } = commit?.trees ?? {};
  const stored = [
    ...given.flatMap((manifest) => asStored(manifest, crds)),
    ...old.flatMap((manifest) => asStored(manifest, crds, { lenient: true })),
  ];
  const assumed = (flags.envoyGateway ?? flags.twinDir ?? translates) ? assumedServices(stored, commit) : [];
  const told = new Set(servicesFor(objectsOf([...given, ...next].filter(({ isStandIn }) => !isStandIn))).map(keyOf));
  for (const { object } of next) told.delete(keyOf(object));
  const names = assumed.filter((service) => told.has(keyOf(service))).map(nameOf);
  const note = `${names.length === 1 ? "This Service is" : "These Services are"} assumed to exist elsewhere: ${listed(names)}`;

  const latest = (manifests: readonly Manifest[]): Manifest[] => [
    ...new Map([...given, ...manifests].map((manifest) => [keyOf(manifest.object), manifest])).values(),
  ];
  const settings = readSettings(flags.envoyGatewayConfig, commit, { old: latest(old), next: latest(next) });
  return {
    objects: new MemoryStore([...stored, ...assumed.map((object) => withCrdDefaults(object, crds, { prune: false }))]),
    manifests: new Map([...given, ...old, ...next].map((manifest) => [keyOf(manifest.object), manifest])),
    settings,
    notes: [
      ...resources.notes,
      ...(names.length > 0 ? [note] : []),
      ...(settings.unchecked ? [settings.unchecked] : []),
      ...unexpandedNotes(objectsOf(given), commit),
    ],
  };
}
