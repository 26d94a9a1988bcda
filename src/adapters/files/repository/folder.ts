import { basename, dirname, join } from "node:path";
import { keyOf } from "../../../kube/object.js";
import { canonicalText, stringsAt } from "../../../lib/json.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { InputError, readText } from "../text.js";
import { deploymentsOf, mayDeploy, missingPathOf } from "./gitops.js";
import { chartAt, isChart, render } from "./helm.js";
import { closureOf, kustomizationIn, kustomizationNames, Kustomizations, ownFilesOf } from "./kustomization.js";
import { build } from "./kustomize.js";
import { holdsGatewayObjects, quietly, type Reader } from "./reader.js";
import { routesOfRelease } from "./release-routes.js";
import { isInside } from "./tree.js";

interface Contents {
  readonly files: string[];
  readonly charts: string[];
  readonly kustomized: string[];
}

function scan(folder: string, reader: Reader, found: Contents): Contents {
  const isKustomized = kustomizationIn(folder, reader) !== undefined;
  if (isChart(folder, reader)) found.charts.push(folder);
  if (isKustomized) found.kustomized.push(folder);
  if (isChart(folder, reader)) return found;
  const { files, folders } = reader.entriesOf(folder);
  found.files.push(...files.filter((file) => !kustomizationNames.includes(basename(file))));
  for (const inner of folders) scan(inner, reader, found);
  return found;
}

/** The real paths of the files and folders that something else includes or deploys, and so are not read on their own. */
function claimsIn(
  { files, charts, kustomized }: Contents,
  kustomizations: Kustomizations,
  reader: Reader,
): Set<string> {
  const deployed = files
    .filter((file) => mayDeploy(reader.roughText(file)))
    .flatMap((file) => quietly(() => parseManifests(reader.text(file), file, undefined, { skipOthers: true })))
    .flatMap((manifest) =>
      deploymentsOf(manifest, kustomizations, reader).flatMap(({ folder }) => [
        folder,
        ...stringsAt(manifest.object, "spec", "components").map((path) => join(folder, path)),
      ]),
    )
    .filter((folder) => reader.tree.find(folder)?.isFolder);
  const included = [...kustomized, ...deployed.filter((folder) => !isChart(folder, reader))].flatMap((folder) => {
    const closure = closureOf(kustomizations.of(folder));
    return [...closure.slice(1).map((part) => part.folder), ...closure.flatMap(ownFilesOf)];
  });
  const subcharts = charts.flatMap((folder) => quietly(() => chartAt(folder, reader).uses));
  return new Set([...deployed, ...included, ...subcharts].map((path) => reader.realOf(path)));
}

/** Each side of a comparison has its own copy of a values file that is in the repository. */
function givenValues({ options, root, tree }: Reader): string[] {
  return (options.values ?? []).map((file) => {
    const own = [file, join(root, file)].find((path) => tree.find(path)?.isFolder === false);
    return own === undefined ? readText(file) : tree.read(own).toString();
  });
}

/** All that a folder deploys: its charts, its outermost kustomizations, its other files, and what those deploy in turn. */
export function readFolder(reader: Reader): Manifest[] {
  const { root, options } = reader;
  const contents = scan(root, reader, { files: [], charts: [], kustomized: [] });
  const kustomizations = new Kustomizations(reader);
  const claims = claimsIn(contents, kustomizations, reader);
  const isFree = (path: string): boolean => path === root || !claims.has(reader.realOf(path));
  const isLoose = (file: string): boolean =>
    isFree(file) && !contents.kustomized.some((folder) => isInside(folder, dirname(file)));
  const release = { name: options.helmRelease, namespace: options.namespace };
  const manifests = [
    ...contents.charts.filter(isFree).flatMap((chart) => {
      const values = givenValues(reader);
      return render(chart, { ...release, values: () => values }, reader);
    }),
    ...contents.kustomized
      .filter(isFree)
      .map((folder) => kustomizations.of(folder))
      .filter(({ folder, spec }) => folder === root || spec.kind !== "Component")
      .flatMap((kustomization) => build(kustomization, options.namespace, reader)),
    ...contents.files.filter(isLoose).flatMap((file) => reader.manifestsIn(file, options.namespace)),
  ];
  const standIns = followDeployments(manifests, kustomizations, reader);
  for (const file of contents.files)
    if (!reader.used.has(reader.realOf(file)) && holdsGatewayObjects(reader.roughText(file)))
      reader.remark("Skipped, as no kustomization that is deployed lists it", file);
  return [...manifests, ...standIns].map((manifest) => {
    const missingPath = missingPathOf(manifest, reader);
    if (missingPath !== undefined)
      reader.remark("Not followed, as this repository has no such path", `${missingPath} in ${manifest.file}`);
    return { ...manifest, missingPath };
  });
}

/** Adds to `manifests` what they deploy, and gives stand-ins for the routes of releases whose charts are elsewhere. */
function followDeployments(manifests: Manifest[], kustomizations: Kustomizations, reader: Reader): Manifest[] {
  const followed = new Set<string>();
  const follow = (manifest: Manifest): boolean => {
    const deployments = deploymentsOf(manifest, kustomizations, reader);
    for (const { folder, read } of deployments) {
      // Two may deploy each other, with a prefix that grows each time.
      const id = canonicalText([manifest.file, manifest.lineOf(), folder, manifest.object.spec]);
      if (followed.has(id)) continue;
      if (followed.add(id).size > mostDeployments)
        throw new InputError(`${manifest.file}: more than ${mostDeployments} deployments are reached, as in a cycle`);
      manifests.push(...read(manifests));
    }
    return deployments.length > 0;
  };
  // A release waits for all the others, since one of them may bring its values.
  const [releases, elsewhere]: [Manifest[], Manifest[]] = [[], []];
  for (let next = 0; next < manifests.length || releases.length > 0;) {
    const manifest = manifests[next];
    if (manifest) next++;
    if (manifest?.object.kind === "HelmRelease") releases.push(manifest);
    else if (manifest) follow(manifest);
    else elsewhere.push(...releases.splice(0).filter((release) => !follow(release)));
  }
  const objects = manifests.map(({ object }) => object);
  const routes = elsewhere.flatMap((release) =>
    quietly(() => routesOfRelease(release, objects, reader.options.namespace)),
  );
  const taken = new Set(manifests.map(({ object }) => keyOf(object)));
  const standIns = routes.filter(({ object }) => !taken.has(keyOf(object)) && taken.add(keyOf(object)));
  for (const { file } of standIns)
    reader.remark("A plain HTTPRoute stands in for each one that these HelmReleases declare", file);
  return standIns;
}

const mostDeployments = 5_000;
