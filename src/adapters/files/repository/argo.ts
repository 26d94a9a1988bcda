import { basename, join, relative, sep } from "node:path";
import picomatch from "picomatch";
import type { KubeObject } from "../../../kube/object.js";
import { objectAt, stringAt, stringsAt, type JsonObject } from "../../../lib/json.js";
import { isGatewayChart, isGatewaySource, merged, sourcesOf, valuesIn, valuesOfSource } from "../helm-values.js";
import type { Manifest } from "../manifests.js";
import { locate, pick, remoteCharts, textOf, textsOf, topFor, type Deployment } from "./deployment.js";
import { remoteUrls } from "./git.js";
import { isChart, render } from "./helm.js";
import { kustomizationIn, kustomizationNames, type Kustomizations } from "./kustomization.js";
import { build } from "./kustomize.js";
import type { Reader } from "./reader.js";

/** A fork or a mirror has another host and owner, but mostly the same name. */
const repositoryName = (url = ""): string =>
  basename(url.replace(/(\.git)?\/*$/, "").replaceAll(":", "/")).toLowerCase();

/** The names by which these Applications know the checkout's repository. With none, any of them may mean it. */
export function ownRepositories(objects: readonly KubeObject[]): Set<string> {
  const named = objects.flatMap(sourcesOf).map((source) => repositoryName(stringAt(source, "repoURL")));
  return new Set(
    named.length > 0
      ? remoteUrls()
          .map(repositoryName)
          .filter((name) => named.includes(name))
      : [],
  );
}

function isOfOtherRepository(source: JsonObject, { ownRepositories: own }: Reader): boolean {
  const url = stringAt(source, "repoURL");
  return url !== undefined && own.size > 0 && !own.has(repositoryName(url));
}

/** Argo CD lays these files of the folder over the source. */
function withOverrides(source: JsonObject, folder: string, application: string, reader: Reader): JsonObject {
  return [".argocd-source.yaml", `.argocd-source-${basename(application)}.yaml`]
    .map((name) => join(folder, name))
    .filter((file) => reader.tree.find(file)?.isFolder === false)
    .map((file) => valuesIn(reader.text(file), file))
    .reduce(merged, source);
}

/** In Argo CD's patterns, `*` matches a slash too. */
const matcherOf = (pattern: string | undefined): picomatch.Matcher | undefined =>
  pattern ? picomatch(pattern, { bash: true, dot: true, noextglob: true, nonegate: true }) : undefined;

function directoryFiles(folder: string, directory: JsonObject | undefined, reader: Reader): string[] {
  const [include, exclude] = ["include", "exclude"].map((key) => matcherOf(stringAt(directory, key)));
  const filesIn = (inner: string): string[] => {
    for (const name of reader.tree.list(inner))
      if (name.endsWith(".jsonnet")) reader.remark("Skipped, as Jsonnet is not run", join(inner, name));
    const { files, folders } = reader.entriesOf(inner);
    return [...files, ...(directory?.recurse === true ? folders.flatMap(filesIn) : [])];
  };
  return filesIn(folder).filter((file) => {
    const path = relative(folder, file).replaceAll(sep, "/");
    const isChosen = (!include || include(path)) && !exclude?.(path);
    return isChosen && !kustomizationNames.includes(basename(file));
  });
}

/** `$name/` stands for the top of another of the Application's sources, which may be this repository. */
const fromTop = (name: string): string => name.replace(/^(\$[^/]*)?\/+/, "");

const overlayMembers = ["namespace", "namePrefix", "nameSuffix", "commonLabels", "patches", "components"];

export function application({ object, file }: Manifest, kustomizations: Kustomizations, reader: Reader): Deployment[] {
  const namespace = stringAt(object, "spec", "destination", "namespace") ?? reader.options.namespace;
  return sourcesOf(object).flatMap((written) => {
    const found = isOfOtherRepository(written, reader) ? undefined : locate(stringAt(written, "path"), file, reader);
    if (!found) return [];
    const { top, folder } = found;
    const read = (): Manifest[] => {
      const source = withOverrides(written, folder, object.metadata.name, reader);
      if (source.plugin) reader.remark("Read as they are, since no plugin is run", `${folder} in ${file}`);
      const helm = objectAt(source, "helm");
      const pathOf = (name: string): string => (/^[$/]/.test(name) ? join(top, fromTop(name)) : join(folder, name));
      const values = (): string[] => {
        const files = textsOf(stringsAt(helm, "valueFiles"), pathOf, file, reader);
        return [textOf(valuesOfSource(helm, file, files), file, reader)];
      };
      if (isChart(folder, reader))
        return render(
          folder,
          { name: stringAt(helm, "releaseName") ?? object.metadata.name, namespace, values },
          reader,
        );
      if (kustomizationIn(folder, reader) === undefined && !source.kustomize && !source.plugin)
        return directoryFiles(folder, objectAt(source, "directory"), reader).flatMap((each) =>
          reader.manifestsIn(each, namespace),
        );
      const overlay = pick(source.kustomize, ...overlayMembers);
      return build(kustomizations.from({ ...overlay, resources: ["."] }, folder, file), namespace, reader);
    };
    return { folder, read };
  });
}

/** Says what Argo CD would deploy for this object that is not read. */
export function remarkOnArgo({ object, file }: Manifest, reader: Reader): void {
  if (object.kind === "ApplicationSet")
    reader.remark("These ApplicationSets are not expanded, so give the folders that they deploy", file);
  for (const source of sourcesOf(object)) {
    const [chart, path] = [stringAt(source, "chart"), stringAt(source, "path")];
    if (chart && !isGatewayChart(chart)) reader.remark(remoteCharts, chart);
    else if (path && isOfOtherRepository(source, reader))
      reader.remark("Not followed, as they are in another repository", `${path} in ${file}`);
  }
}

/** The values files in this repository that an Application gives to Envoy Gateway's chart. */
export function gatewayValueFiles({ object, file }: Manifest, reader: Reader): Map<string, string> | undefined {
  const names = sourcesOf(object)
    .filter(isGatewaySource)
    .flatMap((source) => stringsAt(source, "helm", "valueFiles"));
  const texts = names.flatMap((name): [string, string][] => {
    const top = name.startsWith("$") ? topFor(fromTop(name), file, reader, false) : undefined;
    return top === undefined ? [] : [[name, reader.text(join(top, fromTop(name)))]];
  });
  return texts.length > 0 ? new Map(texts) : undefined;
}
