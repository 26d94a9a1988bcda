import { dirname, join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { messageOf } from "../../../lib/errors.js";
import { child, isList, isObject, listAt, stringAt, without, type Json, type JsonObject } from "../../../lib/json.js";
import { withLineBreaks } from "../yaml.js";
import { isChart } from "./helm.js";
import type { Reader } from "./reader.js";

/** A kustomization with all that it refers to. What would run a program or come from the network is left out. */
export interface Kustomization {
  /** Its file, or the folder for which Flux would generate one. */
  readonly label: string;
  readonly folder: string;
  /** Without the lists of resources and components. */
  readonly spec: JsonObject;
  readonly resources: readonly (string | Kustomization)[];
  readonly components: readonly Kustomization[];
  /** Patches, the sources of generators and the like: each file, by the name that the spec gives it. */
  readonly inputs: ReadonlyMap<string, string>;
  readonly leftOut: readonly string[];
  /** Why it cannot be built. */
  readonly problem?: string;
}

export const kustomizationNames = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

export const kustomizationIn = (folder: string, { tree }: Reader): string | undefined =>
  kustomizationNames.map((name) => join(folder, name)).find((path) => tree.find(path)?.isFolder === false);

const isRemote = (entry: string): boolean => /^(\w[\w+.-]*:(\/\/|:)|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i.test(entry);

/** The members, of a kustomization or of a built-in plugin's config, whose text names a file. */
const fileMembers = /^(paths?|files|envs?|crds|configurations|patches|patchesStrategicMerge|targetFilePath)$/iu;
const pluginLists = ["generators", "transformers", "validators"];

function filesNamedIn(value: Json, key = ""): string[] {
  if (isList(value)) return value.flatMap((item) => filesNamedIn(item, key));
  // In a field spec, `path` leads to a field.
  if (isObject(value))
    return Object.entries(value).flatMap(([name, inner]) =>
      /^(fields|.*[fF]ieldSpecs?|labels|annotations|metadata|target)$/.test(name) ? [] : filesNamedIn(inner, name),
    );
  if (typeof value !== "string" || !fileMembers.test(key)) return [];
  const isInline = /^(patches|paths)/.test(key) && /[\n{]/.test(value) && !isRemote(value);
  if (isInline) return [];
  return [/^files$/iu.test(key) ? value.slice(value.indexOf("=") + 1) : value];
}

/** kustomize takes a repeated key. */
const yamlOptions = { uniqueKeys: false, merge: true, logLevel: "error" } as const;

export class Kustomizations {
  readonly #loaded = new Map<string, Kustomization>();
  readonly #open = new Set<string>();

  constructor(private readonly reader: Reader) {}

  /** For a folder without one, that which Flux generates: all its manifests, and the kustomizations under it. */
  of(folder: string): Kustomization {
    const real = this.reader.realOf(folder);
    const known = this.#loaded.get(real);
    if (known) return known;
    if (this.#open.has(real)) return { ...emptyAt(folder, folder), problem: "it includes itself" };
    this.#open.add(real);
    const file = kustomizationIn(folder, this.reader);
    const loaded = file ? this.#read(file) : { ...emptyAt(folder, folder), resources: this.#everythingIn(folder) };
    this.#open.delete(real);
    this.#loaded.set(real, loaded);
    return loaded;
  }

  #everythingIn(folder: string): (string | Kustomization)[] {
    const { files, folders } = this.reader.entriesOf(folder);
    return [
      ...files.filter((file) => /\.ya?ml$/.test(file) && this.reader.roughText(file).includes("apiVersion")),
      ...folders.flatMap((inner) => (isChart(inner, this.reader) ? [] : this.of(inner))),
    ];
  }

  /** What a broken kustomization seems to list, which decides whether it can be skipped. */
  #mentionedIn(file: string): (string | Kustomization)[] {
    const words = this.reader
      .roughText(file)
      .replace(/#.*/g, "")
      .split(/[\s,:"'[\]{}]+/);
    return [...new Set(words)].flatMap((word) => {
      const path = join(dirname(file), word);
      const entry =
        /^(\.\.?\/)*\w/.test(word) && !this.reader.isExcluded(path) ? this.reader.tree.find(path) : undefined;
      return entry ? [entry.isFolder ? this.of(path) : path] : [];
    });
  }

  #read(file: string): Kustomization {
    const folder = dirname(file);
    try {
      const spec: unknown = parse(withLineBreaks(this.reader.text(file)), yamlOptions);
      if (!isObject(spec)) throw new Error("it is empty, or no kustomization");
      const read = this.from(spec, folder, file);
      return read.problem ? { ...read, resources: [...read.resources, ...this.#mentionedIn(file)] } : read;
    } catch (error) {
      // What it lists is unknown, so all that lies beside it counts as its own too.
      const resources = [...this.#everythingIn(folder), ...this.#mentionedIn(file)];
      return { ...emptyAt(file, folder), resources, problem: messageOf(error).split(/:?\n/)[0] };
    }
  }

  from(written: JsonObject, folder: string, label: string): Kustomization {
    const { reader } = this;
    const leftOut = listAt(written, "helmCharts").map((chart) => `the chart ${stringAt(chart, "name")}`);
    const problems: string[] = [];
    const locate = (entry: string): string | undefined => {
      const path = join(folder, entry);
      if (reader.tree.find(path) && !isRemote(entry) && !entry.startsWith("/")) return path;
      problems.push(`${entry} is not in the repository`);
      return undefined;
    };
    const entries = (...keys: string[]): string[] =>
      keys.flatMap((key) => listAt(written, key).filter((entry) => typeof entry === "string"));
    const parts = (...keys: string[]): (string | Kustomization)[] =>
      entries(...keys).flatMap((entry): (string | Kustomization)[] => {
        if (isRemote(entry)) leftOut.push(entry.replace(/\/\/[^/]*@|\?.*/g, (part) => (part[0] === "?" ? "" : "//")));
        const path = isRemote(entry) || reader.isExcluded(join(folder, entry)) ? undefined : locate(entry);
        return path === undefined ? [] : [reader.tree.find(path)?.isFolder ? this.of(path) : path];
      });
    for (const key of ["resources", "bases", "components"])
      if (!isList(written[key] ?? [])) problems.push(`${key} is not a list`);
    const listed = entries("resources", "bases").map((entry) => join(folder, entry));
    const twice = listed.find((path, index) => listed.indexOf(path) < index);
    if (twice !== undefined) problems.push(`it lists ${twice} twice`);
    const resources = parts("resources", "bases");
    const components = parts("components").filter((part) => typeof part !== "string");

    // A plugin's config is written into the spec, where the files that it names are found like any other.
    const configs = pluginLists.map((key) => {
      const all = entries(key).flatMap((entry) => {
        const path = entry.includes("\n") ? undefined : locate(entry);
        if (path !== undefined) reader.used.add(reader.realOf(path));
        return parseAllDocuments(path === undefined ? entry : reader.text(path), yamlOptions);
      });
      const objects = all.map((document): unknown => document.toJS()).filter(isObject);
      const foreign = objects.filter(
        (config) => config.apiVersion !== "builtin" || /^Helm/.test(stringAt(config, "kind") ?? ""),
      );
      const names = foreign.map((config) => `the plugin ${stringAt(config, "kind")}`);
      if (key === "transformers") problems.push(...names.map((name) => `it needs ${name}, and none is run`));
      else leftOut.push(...names);
      const kept = objects.filter((config) => !foreign.includes(config));
      // An annotation would make a function of it.
      return [
        key,
        kept.map((config) => ({ ...config, metadata: { name: child(config.metadata, "name") ?? key } })),
      ] as const;
    });
    const spec: JsonObject = {
      ...without(written, "resources", "bases", "components", "helmCharts", "helmGlobals", ...pluginLists),
      ...Object.fromEntries(configs.filter(([, list]) => list.length > 0)),
    };
    // kustomize reads a member whatever its case, which would get past the lists above.
    const unknown = Object.keys(spec).find((key) => !members.includes(key));
    if (unknown !== undefined) problems.push(`it has the unknown field ${unknown}`);
    const inputs = new Map<string, string>();
    for (const name of filesNamedIn(spec)) {
      const path = locate(name);
      if (path !== undefined) inputs.set(name, path);
    }
    return { label, folder, spec, resources, components, inputs, leftOut, problem: problems[0] };
  }
}

const members = [
  ...["apiVersion", "kind", "metadata", "namespace", "namePrefix", "nameSuffix", "openapi", "crds", "configurations"],
  ...["labels", "commonLabels", "commonAnnotations", "images", "imageTags", "replicas", "replacements", "vars"],
  ...["patches", "patchesStrategicMerge", "patchesJson6902", "sortOptions", "buildMetadata"],
  ...["configMapGenerator", "secretGenerator", "generatorOptions", ...pluginLists],
];

const emptyAt = (label: string, folder: string): Kustomization => ({
  label,
  folder,
  spec: {},
  resources: [],
  components: [],
  inputs: new Map(),
  leftOut: [],
});

/** The kustomization and all that it includes, each once. */
export function closureOf(root: Kustomization): Kustomization[] {
  const all = new Set([root]);
  for (const { resources, components } of all)
    for (const part of [...resources, ...components]) if (typeof part !== "string") all.add(part);
  return [...all];
}

export const ownFilesOf = ({ resources, inputs }: Kustomization): string[] => [
  ...resources.filter((part) => typeof part === "string"),
  ...inputs.values(),
];
