import { isReadFromFiles, kindInfo } from "../../kube/kinds.js";
import { keyOf, type KubeObject } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import { InvalidObject, withCrdDefaults, type Crds } from "../../release/crds.js";
import { placeOf, type Manifest } from "./manifests.js";
import { InputError } from "./text.js";

const originOf = (manifest: Manifest): string =>
  placeOf(manifest) + (manifest.through ? ` (through ${manifest.through})` : "");

/**
 * Each object once, as several kustomizations may include one file. Only a kind that is read can be ambiguous. With
 * `lenient`, the first of two different objects stands.
 */
export function distinct<M extends Manifest>(manifests: readonly M[], { lenient = false } = {}): M[] {
  const seen = new Map<string, M>();
  return manifests.filter((manifest) => {
    if (!isReadFromFiles(manifest.object)) return true;
    const key = keyOf(manifest.object);
    const first = seen.get(key);
    if (!first) return seen.set(key, manifest);
    const isRepeatedInFile =
      first.file === manifest.file && first.through === manifest.through && first.lineOf() !== manifest.lineOf();
    if (lenient || (equal(first.object, manifest.object) && !isRepeatedInFile)) return false;
    const fix = isRepeatedInFile
      ? ""
      : ". If they are for different clusters, give the folder of one, or use --exclude";
    throw new InputError(`${key} is given twice, at ${originOf(first)} and ${originOf(manifest)}${fix}`);
  });
}

/** The object as an API server would hold it. With `lenient`, none where that would have refused it. */
export function asStored(manifest: Manifest, crds: Crds, { lenient = false } = {}): KubeObject[] {
  const { object } = manifest;
  try {
    return kindInfo(object)
      ? [withCrdDefaults(object, crds, { prune: false })]
      : isReadFromFiles(object)
        ? [object]
        : [];
  } catch (cause) {
    if (!(cause instanceof InvalidObject)) throw cause;
    if (lenient) return [];
    throw new InputError(`${placeOf(manifest)}: ${cause.message}`, { cause });
  }
}
