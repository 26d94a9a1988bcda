import { basename } from "node:path";
import { parse } from "yaml";
import { kindInfo } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import { stringAt, without, type Json } from "../../../lib/json.js";
import { clip } from "../../../lib/text.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { closureOf, ownFilesOf, type Kustomization } from "./kustomization.js";
import { stageAll, type Staged } from "./kustomize-stage.js";
import { deploysOthers, holdsGatewayObjects, holdsReadKinds, type Reader } from "./reader.js";
import { findTool, runStaged } from "./tools.js";

/** With no more than these, a kustomization only gathers files, so it needs no program. Images and replicas shape no config. */
const plainMembers = [
  "apiVersion",
  "kind",
  "metadata",
  "namespace",
  "images",
  "replicas",
  "sortOptions",
  "buildMetadata",
];

const isPlain = ({ spec, components }: Kustomization): boolean =>
  Object.keys(spec).every((key) => plainMembers.includes(key)) &&
  components.every((component) => component.spec.namespace === undefined && isPlain(component));

/** As kustomize's NamespaceTransformer, which also renames a Namespace. */
function inNamespace(object: KubeObject, namespace: string): KubeObject {
  const info = kindInfo(object);
  if (info?.kind === "Namespace") return { ...object, metadata: { ...object.metadata, name: namespace } };
  return info?.namespaced === false ? object : { ...object, metadata: { ...object.metadata, namespace } };
}

const mayBringMore =
  /(configMap|secret)Generator|parentRefs|envoyGateway|gateway-helm|kind: ApplicationSet|kind: GitRepository/;

/** The objects of a kustomization. One that has nothing for a review is not built. */
export function build(root: Kustomization, namespace: string | undefined, reader: Reader): Manifest[] {
  const closure = closureOf(root);
  const files = closure.flatMap(ownFilesOf).filter((file) => reader.tree.find(file)?.isFolder === false);
  const texts = [
    ...files.map((file) => reader.roughText(file)),
    ...closure.map(({ spec }) => Object.keys(spec).join()),
  ];
  const matters = texts.some((text) => holdsGatewayObjects(text) || deploysOthers(text));
  const plain = isPlain(root);
  const parts = plain ? [root] : closure;
  for (const { label, leftOut } of parts)
    for (const entry of leftOut)
      reader.remark("Left out, as nothing is fetched and no plugin is run", `${entry} in ${label}`);
  for (const file of files) reader.used.add(reader.realOf(file));
  const broken = parts.find(({ problem }) => problem);
  if (broken?.problem) reader.brokenKustomizations.set(broken.label, broken.problem);
  const manifests = reader.orSkip(root.label, matters, () => {
    if (broken) throw new InputError(`${broken.label}: ${broken.problem}`);
    if (plain) return gather(root, namespace, reader);
    const isWorthBuilding = matters || texts.some((text) => holdsReadKinds(text) || mayBringMore.test(text));
    return isWorthBuilding ? runKustomize(root, namespace, reader) : [];
  });
  return manifests.map((manifest) => ({ ...manifest, through: root.label }));
}

function gather(
  { resources, components, spec }: Kustomization,
  fallback: string | undefined,
  reader: Reader,
): Manifest[] {
  const manifests = [...resources, ...components].flatMap((part) =>
    typeof part === "string" ? reader.manifestsIn(part, fallback) : build(part, fallback, reader),
  );
  const namespace = stringAt(spec, "namespace");
  return namespace ? manifests.map((each) => ({ ...each, object: inNamespace(each.object, namespace) })) : manifests;
}

const originKey = "config.kubernetes.io/origin";

function outputOf(root: Kustomization, { files }: Staged): string {
  const kustomize = findTool("kustomize");
  const program = kustomize ?? findTool("kubectl");
  if (!program)
    throw new InputError(
      `${root.label}: building it needs kustomize or kubectl on the PATH. Install one, or leave it out with --exclude`,
    );
  try {
    // Plugins, exec functions and Helm each need a flag, and none is given.
    return runStaged(program, [kustomize ? "build" : "kustomize", "./0"], files);
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    // The way through the copies, which kustomize tells first, means nothing to the user.
    const words = cause.message.replace(
      /^.*(recursed accumulation of path '\d+': |"command failed" err=")|resource-\d+\//gs,
      "",
    );
    const lacking = closureOf(root).flatMap(({ leftOut }) => leftOut)[0];
    const hint = lacking
      ? `. It was built without ${lacking}: to include that, pipe your own build to standard input`
      : "";
    throw new InputError(`${root.label}: ${basename(program)} could not build it: ${clip(words, 1000)}${hint}`, {
      cause,
    });
  }
}

function runKustomize(root: Kustomization, namespace: string | undefined, reader: Reader): Manifest[] {
  const copies = stageAll(closureOf(root), reader);
  const output = outputOf(root, copies);
  // Only for their lines: kustomize has already taken the files.
  const sources = new Map<string, readonly Manifest[]>();
  const sourcesIn = (file: string): readonly Manifest[] =>
    sources.get(file) ?? sources.set(file, reader.glanceAt(file)).get(file) ?? [];
  return parseManifests(output, root.label, namespace, { skipOthers: true }).map(({ object }) => {
    const { [originKey]: mark = "", ...annotations } = object.metadata.annotations ?? {};
    const origin = parse(mark) as Json;
    const staged = stringAt(origin, "path") ?? stringAt(origin, "configuredIn") ?? "";
    const file = copies.origins.get(staged.startsWith("../") ? staged.slice(3) : `0/${staged}`) ?? root.label;
    // A prefix or suffix may have been added, so the source is the one with the longest part of the name.
    const [source] = sourcesIn(file)
      .filter((each) => each.object.kind === object.kind && object.metadata.name.includes(each.object.metadata.name))
      .sort((a, b) => b.object.metadata.name.length - a.object.metadata.name.length);
    const metadata = { ...without(object.metadata, "annotations"), name: object.metadata.name };
    const kept = Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata;
    return { object: { ...object, metadata: kept }, file, lineOf: source?.lineOf ?? (() => 1) };
  });
}
