import { basename, dirname, join } from "node:path";
import { stringsAt } from "../../../lib/json.js";
import type { Manifest } from "../manifests.js";
import { readText } from "../text.js";
import { gatewayValueFiles, ownRepositories } from "./argo.js";
import { mayDeploy, missingPathOf } from "./deployment.js";
import { deploymentsOf, followDeployments } from "./follow.js";
import { chartAt, isChart, render } from "./helm.js";
import { closureOf, kustomizationIn, kustomizationNames, Kustomizations, ownFilesOf } from "./kustomization.js";
import { build } from "./kustomize.js";
import { holdsGatewayObjects, quietly, type Reader } from "./reader.js";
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
  { charts, kustomized }: Contents,
  deployers: readonly Manifest[],
  kustomizations: Kustomizations,
  reader: Reader,
): Set<string> {
  const deployed = deployers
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
  const held = [...new Set(deployed)].flatMap(
    (folder) => scan(folder, reader, { files: [], charts: [], kustomized: [] }).files,
  );
  return new Set([...deployed, ...held, ...included, ...subcharts].map((path) => reader.realOf(path)));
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
  const deployers = contents.files
    .filter((file) => mayDeploy(reader.roughText(file)))
    .flatMap((file) => reader.glanceAt(file));
  reader.ownRepositories = ownRepositories(deployers.map(({ object }) => object));
  const claims = claimsIn(contents, deployers, kustomizations, reader);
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
      reader.remark("Skipped, as nothing that is deployed includes it", file);
  return [...manifests, ...standIns].map((manifest) => {
    const missingPath = missingPathOf(manifest, reader);
    if (missingPath !== undefined)
      reader.remark("Not followed, as this repository has no such path", `${missingPath} in ${manifest.file}`);
    return { ...manifest, missingPath, valueFiles: gatewayValueFiles(manifest, reader) };
  });
}
