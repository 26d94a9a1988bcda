import { groupOf } from "../../../kube/kinds.js";
import { keyOf, type KubeObject } from "../../../kube/object.js";
import { canonicalText, objectsAt } from "../../../lib/json.js";
import { chartOfRelease, isGatewayChart } from "../helm-values.js";
import type { Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { application, remarkOnArgo } from "./argo.js";
import { remoteCharts, type Deployment } from "./deployment.js";
import { fluxKustomization, helmRelease, lacksVariables } from "./flux.js";
import type { Kustomizations } from "./kustomization.js";
import { quietly, type Reader } from "./reader.js";
import { routesOfRelease } from "./release-routes.js";

const typeOf = ({ apiVersion, kind }: KubeObject): string => `${groupOf(apiVersion)} ${kind}`;

const releaseType = "helm.toolkit.fluxcd.io HelmRelease";

export function deploymentsOf(manifest: Manifest, kustomizations: Kustomizations, reader: Reader): Deployment[] {
  const type = typeOf(manifest.object);
  const deployments =
    type === "kustomize.toolkit.fluxcd.io Kustomization"
      ? fluxKustomization(manifest, kustomizations, reader)
      : type === releaseType
        ? helmRelease(manifest, reader)
        : type === "argoproj.io Application"
          ? application(manifest, kustomizations, reader)
          : [];
  return deployments.filter(({ folder }) => !reader.isExcluded(folder));
}

/** Of Kustomizations that waited for variables, one that has them by now, or else one that depends on no other. */
function nextToRead(waiting: readonly Manifest[], known: readonly Manifest[]): Manifest | undefined {
  const names = new Set<unknown>(waiting.map(({ object }) => object.metadata.name));
  return (
    waiting.find(({ object }) => !lacksVariables(object, known)) ??
    waiting.find(({ object }) => !objectsAt(object, "spec", "dependsOn").some(({ name }) => names.has(name))) ??
    waiting[0]
  );
}

/** Each manifest, those that are added meanwhile too. One whose variables or values another may bring comes later. */
function* inOrderOfNeed(manifests: readonly Manifest[]): Generator<Manifest> {
  const [waiting, releases]: [Manifest[], Manifest[]] = [[], []];
  for (let seen = 0; ;) {
    for (let manifest; (manifest = manifests[seen]); seen++) {
      if (typeOf(manifest.object) === releaseType) releases.push(manifest);
      else if (lacksVariables(manifest.object, manifests)) waiting.push(manifest);
      else yield manifest;
    }
    const next = nextToRead(waiting, manifests);
    const late = next ? waiting.splice(waiting.indexOf(next), 1)[0] : releases.shift();
    if (!late) return;
    yield late;
  }
}

const mostDeployments = 5_000;

/** Adds to `manifests` what they deploy, and gives stand-ins for the routes of releases whose charts are elsewhere. */
export function followDeployments(manifests: Manifest[], kustomizations: Kustomizations, reader: Reader): Manifest[] {
  const followed = new Set<string>();
  const elsewhere: Manifest[] = [];
  for (const manifest of inOrderOfNeed(manifests)) {
    const deployments = deploymentsOf(manifest, kustomizations, reader);
    if (deployments.length === 0 && typeOf(manifest.object) === releaseType) elsewhere.push(manifest);
    if (groupOf(manifest.object.apiVersion) === "argoproj.io") remarkOnArgo(manifest, reader);
    for (const { folder, read } of deployments) {
      // Two may deploy each other, with a prefix that grows each time.
      const id = canonicalText([manifest.file, manifest.lineOf(), folder, manifest.object.spec]);
      if (followed.has(id)) continue;
      if (followed.add(id).size > mostDeployments)
        throw new InputError(`${manifest.file}: more than ${mostDeployments} deployments are reached, as in a cycle`);
      manifests.push(...read(manifests));
    }
  }
  return standInsFor(elsewhere, manifests, reader);
}

function standInsFor(releases: readonly Manifest[], manifests: readonly Manifest[], reader: Reader): Manifest[] {
  const objects = manifests.map(({ object }) => object);
  for (const { object } of releases)
    if (!isGatewayChart(chartOfRelease(object, objects).name)) reader.remark(remoteCharts, object.metadata.name);
  const taken = new Set(objects.map(keyOf));
  const standIns = releases
    .flatMap((release) => quietly(() => routesOfRelease(release, objects, reader.options.namespace)))
    .filter(({ object }) => !taken.has(keyOf(object)) && taken.add(keyOf(object)));
  for (const { file } of standIns)
    reader.remark("A plain HTTPRoute stands in for each one that these HelmReleases declare", file);
  return standIns;
}
