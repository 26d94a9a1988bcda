import { basename, join, sep } from "node:path";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../../lib/json.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { parseDocuments } from "../yaml.js";
import { holdsGatewayObjects, type Reader } from "./reader.js";
import { lineInTemplate } from "./template-lines.js";
import { findTool, runStaged } from "./tools.js";
import { diskTree, type Tree } from "./tree.js";

export interface HelmRelease {
  readonly name?: string;
  readonly namespace?: string;
  /** The texts of values files, the last one winning. Asked for late, so that a fault in them counts as the chart's. */
  readonly values: () => readonly string[];
}

export const isChart = (folder: string, { tree }: Reader): boolean =>
  tree.find(join(folder, "Chart.yaml"))?.isFolder === false;

/** A file of the chart as helm gets it. */
interface ChartFile {
  readonly path: string;
  readonly read: () => Buffer | string;
}

/** `around` holds the folders on the way here, as a link may lead back to one. */
function filesUnder(folder: string, tree: Tree, around: readonly string[]): [string, ChartFile][] {
  return tree.list(folder).flatMap((name): [string, ChartFile][] => {
    const path = join(folder, name);
    const entry = name === ".git" || name === "node_modules" ? undefined : tree.find(path);
    if (!entry || around.includes(entry.real)) return [];
    if (!entry.isFolder) return [[name, { path, read: () => tree.read(path) }]];
    return filesUnder(path, tree, [...around, entry.real]).map(([inner, file]) => [`${name}/${inner}`, file]);
  });
}

interface Chart {
  readonly name: string;
  readonly isLibrary: boolean;
  readonly files: ReadonlyMap<string, ChartFile>;
  /** The folders of the charts that it takes from elsewhere in the repository. */
  readonly uses: readonly string[];
  /** The dependencies that are not at hand, which it is rendered without. */
  readonly missing: readonly string[];
}

export function chartAt(folder: string, reader: Reader, around: readonly string[] = []): Chart {
  const inside = [...around, reader.realOf(folder)];
  const path = join(folder, "Chart.yaml");
  const chart: JsonObject = objectAt(parseDocuments(reader.text(path), path)[0]?.value) ?? {};
  const files = new Map(filesUnder(folder, reader.tree, inside));
  const [uses, missing]: [string[], string[]] = [[], []];
  // `helm dependency build` leaves its archives in the checkout, and they are seldom committed.
  const checkout = diskTree(folder);
  const vendored = checkout.find(join(folder, "charts"))?.isFolder ? checkout.list(join(folder, "charts")) : [];
  const dependencies = objectsAt(chart, "dependencies").filter((dependency) => {
    const name = basename(stringAt(dependency, "name") ?? "");
    const local = /^file:\/\/(.*)/.exec(stringAt(dependency, "repository") ?? "")?.[1];
    const isArchive = (file: string): boolean =>
      file.startsWith(`${name}-`) && /^v?\d.*\.tgz$/.test(file.slice(name.length + 1));
    const source = local === undefined ? undefined : join(folder, local);
    if (files.has(`charts/${name}/Chart.yaml`)) return true;
    if (source && /^\w/.test(name) && isChart(source, reader) && !inside.includes(reader.realOf(source))) {
      const inner = chartAt(source, reader, inside);
      for (const key of files.keys()) if (isArchive(key.slice("charts/".length))) files.delete(key);
      for (const [key, file] of inner.files) files.set(`charts/${name}/${key}`, file);
      uses.push(source, ...inner.uses);
      missing.push(...inner.missing);
      return true;
    }
    if ([...files.keys()].some((key) => isArchive(key.slice("charts/".length)))) return true;
    const archive = vendored.find((file) => isArchive(file) && checkout.find(join(folder, "charts", file)));
    if (archive === undefined) return void missing.push(name);
    const archivePath = join(folder, "charts", archive);
    return files.set(`charts/${archive}`, { path: archivePath, read: () => checkout.read(archivePath) });
  });
  files.set("Chart.yaml", { path, read: () => JSON.stringify({ ...chart, dependencies }) });
  return {
    name: stringAt(chart, "name") ?? basename(folder),
    isLibrary: chart.type === "library",
    files,
    uses,
    missing,
  };
}

/** Charts ask for these before they render a route or a policy. */
const apiVersions = [
  ...["", "/Gateway", "/HTTPRoute", "/GRPCRoute"].map((kind) => `gateway.networking.k8s.io/v1${kind}`),
  ...["", "/EnvoyPatchPolicy"].map((kind) => `gateway.envoyproxy.io/v1alpha1${kind}`),
];

function runHelm({ name, files }: Chart, release: HelmRelease): string {
  const helm = findTool("helm");
  if (!helm) throw new InputError("helm is not on the PATH");
  const values = release.values().map((text, index) => [`values-${index}.yaml`, text] as const);
  const staged = new Map([...[...files].map(([key, file]) => [`chart/${key}`, file.read()] as const), ...values]);
  const args = [
    ...["template", `--namespace=${release.namespace ?? "default"}`, "--skip-tests"],
    ...apiVersions.map((version) => `--api-versions=${version}`),
    ...values.flatMap(([path]) => ["--values", `./${path}`]),
    // A schema can refer to any URL, which helm would fetch.
    "--skip-schema-validation",
    ...["--", release.name ?? name.toLowerCase().replace(/[^a-z0-9]+/g, "-"), "./chart"],
  ];
  return runStaged(helm, args, staged);
}

/** The objects of a chart. One that has nothing for a gateway is rendered where that works, for its Services. */
export function render(folder: string, release: HelmRelease, reader: Reader): Manifest[] {
  const templates = filesUnder(folder, reader.tree, [reader.realOf(folder)]).filter(([key]) =>
    /\.(ya?ml|tpl)$/.test(key),
  );
  const matters =
    folder === reader.root || templates.some(([, { path }]) => holdsGatewayObjects(reader.roughText(path)));
  return reader.orSkip(folder, matters, () => {
    const chart = chartAt(folder, reader);
    if (chart.isLibrary) return [];
    for (const name of chart.missing)
      reader.remark("Left out until `helm dependency build` has been run", `${name} in ${folder}`);
    try {
      return manifestsOf(runHelm(chart, release), chart, folder, release, reader);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      const first = chart.missing.length > 0 ? "Run `helm dependency build`, give" : "Give";
      const fix = `${first} its values with --values, or leave it out with --exclude`;
      throw new InputError(`${folder}: the chart could not be rendered: ${cause.message}. ${fix}`, { cause });
    }
  });
}

function manifestsOf(output: string, chart: Chart, folder: string, release: HelmRelease, reader: Reader): Manifest[] {
  const counts = new Map<string, number>();
  return output.split(/^(?=---\n# Source: )/m).flatMap((text) => {
    const key = /^# Source: [^/]*\/(.*)$/m.exec(text)?.[1] ?? "";
    const template = chart.files.get(key)?.path;
    const file = template ?? join(folder, "Chart.yaml");
    if (reader.isExcluded(template ?? join(folder, key.replaceAll("/", sep)))) return [];
    return parseManifests(text, file, release.namespace, { skipOthers: true }).map(({ object }) => {
      const nth = counts.get(`${object.kind} ${key}`) ?? 0;
      counts.set(`${object.kind} ${key}`, nth + 1);
      const source = template === undefined ? "" : reader.roughText(template);
      return { object, file, lineOf: (place = "") => lineInTemplate(source, object.kind, nth, place) };
    });
  });
}
