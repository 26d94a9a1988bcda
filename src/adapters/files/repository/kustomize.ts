import { basename } from "node:path";
import { parse } from "yaml";
import { kindInfo } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import { isList, isObject, stringAt, without, type Json } from "../../../lib/json.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { closureOf, ownFilesOf, type Kustomization } from "./kustomization.js";
import { holdsGatewayObjects, holdsReadKinds, type Reader } from "./reader.js";
import { findTool, withStage, type Stage } from "./tools.js";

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

const deploysOthers = /kustomize\.toolkit\.fluxcd\.io\/|kind: Application\b/;
const mayBringMore = /(configMap|secret)Generator|parentRefs|envoyGateway|kind: GitRepository/;

/** The objects of a kustomization. One that has nothing for a review is not built. */
export function build(root: Kustomization, namespace: string | undefined, reader: Reader): Manifest[] {
  const closure = closureOf(root);
  const files = closure.flatMap(ownFilesOf).filter((file) => reader.tree.find(file)?.isFolder === false);
  const texts = [
    ...files.map((file) => reader.roughText(file)),
    ...closure.map(({ spec }) => Object.keys(spec).join()),
  ];
  const matters = texts.some((text) => holdsGatewayObjects(text) || deploysOthers.test(text));
  const plain = isPlain(root);
  const parts = plain ? [root] : closure;
  for (const { label, leftOut } of parts)
    for (const entry of leftOut)
      reader.remark("Left out, as nothing is fetched and no plugin is run", `${entry} in ${label}`);
  for (const file of files) reader.used.add(reader.realOf(file));
  return reader.orSkip(root.label, matters, () => {
    const broken = parts.find(({ problem }) => problem);
    if (broken) throw new InputError(`${broken.label}: ${broken.problem}`);
    if (plain) return gather(root, namespace, reader);
    const isWorthBuilding = matters || texts.some((text) => holdsReadKinds(text) || mayBringMore.test(text));
    return isWorthBuilding ? runKustomize(root, namespace, reader) : [];
  });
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

function withNames(value: Json, names: ReadonlyMap<string, string>): Json {
  if (isList(value)) return value.map((item) => withNames(item, names));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withNames(inner, names)]));
  if (typeof value !== "string") return value;
  const start = value.indexOf("=") + 1;
  return names.get(value) ?? value.slice(0, start) + (names.get(value.slice(start)) ?? value.slice(start));
}

/** Copies each kustomization into a folder of its own, so that kustomize sees nothing else. Gives the copies' origins. */
function stageAll(closure: readonly Kustomization[], stage: Stage, reader: Reader): Map<string, string> {
  const origins = new Map<string, string>();
  for (const [index, { label, spec, resources, components, inputs }] of closure.entries()) {
    const copy = (file: string, name: string): string => {
      stage.write(`${index}/${name}`, reader.tree.read(file));
      origins.set(`${index}/${name}`, file);
      return name;
    };
    const entryOf = (part: string | Kustomization, position: number): string =>
      typeof part === "string" ? copy(part, `resource-${position}/${basename(part)}`) : `../${closure.indexOf(part)}`;
    const outside = new Map<string, string>();
    for (const [name, file] of inputs) {
      // Flux lets a kustomization use files above its folder.
      if (name.split("/").includes("..")) outside.set(name, copy(file, `input-${outside.size}/${basename(file)}`));
      else copy(file, name);
    }
    const staged = Object.entries(spec).map(([key, value]) => {
      const renamed = withNames(value, outside);
      const isPluginList = /^(generators|transformers|validators)$/.test(key) && isList(renamed);
      return [key, isPluginList ? renamed.map((config) => `${JSON.stringify(config)}\n`) : renamed] as const;
    });
    const lists = { resources: resources.map(entryOf), components: components.map(entryOf) };
    const marks = index === 0 && { buildMetadata: ["originAnnotations"] };
    stage.write(`${index}/kustomization.yaml`, JSON.stringify({ ...Object.fromEntries(staged), ...lists, ...marks }));
    origins.set(`${index}/kustomization.yaml`, label);
  }
  return origins;
}

const originKey = "config.kubernetes.io/origin";

function runKustomize(root: Kustomization, namespace: string | undefined, reader: Reader): Manifest[] {
  const kustomize = findTool("kustomize");
  const program = kustomize ?? findTool("kubectl");
  if (!program)
    throw new InputError(
      `${root.label}: building it needs kustomize or kubectl on the PATH. Install one, or leave it out with --exclude`,
    );
  const { output, origins } = withStage((stage) => {
    const origins = stageAll(closureOf(root), stage, reader);
    try {
      // Plugins, exec functions and Helm each need a flag, and none is given.
      return { origins, output: stage.run(program, [kustomize ? "build" : "kustomize", "./0"]) };
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      const words = cause.message.replace(/resource-\d+\//g, "");
      const lacking = closureOf(root).flatMap(({ leftOut }) => leftOut)[0];
      const hint = lacking
        ? `. It was built without ${lacking}: to include that, pipe your own build to standard input`
        : "";
      throw new InputError(`${root.label}: ${basename(program)} could not build it: ${words}${hint}`, { cause });
    }
  });
  const sources = new Map<string, Manifest[]>();
  const sourcesIn = (file: string): Manifest[] =>
    sources.get(file) ?? sources.set(file, tolerantly(file, reader)).get(file) ?? [];
  return parseManifests(output, root.label, namespace, { skipOthers: true }).map(({ object }) => {
    const { [originKey]: mark = "", ...annotations } = object.metadata.annotations ?? {};
    const origin = parse(mark) as Json;
    const staged = stringAt(origin, "path") ?? stringAt(origin, "configuredIn") ?? "";
    const file = origins.get(staged.startsWith("../") ? staged.slice(3) : `0/${staged}`) ?? root.label;
    // A prefix or suffix may have been added, so the source is the one with the longest part of the name.
    const [source] = sourcesIn(file)
      .filter((each) => each.object.kind === object.kind && object.metadata.name.includes(each.object.metadata.name))
      .sort((a, b) => b.object.metadata.name.length - a.object.metadata.name.length);
    const metadata = { ...without(object.metadata, "annotations"), name: object.metadata.name };
    const kept = Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata;
    return { object: { ...object, metadata: kept }, file, lineOf: source?.lineOf ?? (() => 1) };
  });
}

/** Only for its lines: kustomize has already taken the file. */
function tolerantly(file: string, reader: Reader): Manifest[] {
  try {
    return parseManifests(reader.text(file), file, undefined, { skipOthers: true });
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
