import type { KubeObject } from "../../kube/object.js";
import type { Path } from "../../lib/json.js";
import { nearest, quoted } from "../../lib/text.js";
import { hasPlaceholder, placeholderAt, type Refusal } from "./refusal.js";

/* The rules of ValidateObjectMeta in k8s.io/apimachinery. */

const fields = [
  ...["name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "managedFields"],
  ...["uid", "resourceVersion", "generation", "selfLink"],
  ...["creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"],
];

const annotationBytes = 256 * 1024;

const label = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export const isDnsLabel = (text: string): boolean => text.length <= 63 && label.test(text);

const isSubdomain = (text: string): boolean => text.length <= 253 && text.split(".").every((part) => label.test(part));

const isWord = (text: string): boolean => text.length <= 63 && /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/.test(text);

function isKey(text: string): boolean {
  const slash = text.indexOf("/");
  return (slash < 0 || isSubdomain(text.slice(0, slash))) && isWord(text.slice(slash + 1));
}

const word = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

const forms = {
  name: {
    fits: isSubdomain,
    is: 'at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end',
  },
  namespace: {
    fits: isDnsLabel,
    is: 'at most 63 lower-case letters, digits and "-", with a letter or digit at each end',
  },
  "label key": { fits: isKey, is: `an optional domain and "/", then ${word}` },
  "annotation key": { fits: (key: string) => isKey(key.toLowerCase()), is: `an optional domain and "/", then ${word}` },
  "label value": { fits: (value: string) => value === "" || isWord(value), is: word },
};

function misfit(form: keyof typeof forms, text: string, ...keys: Path): Refusal[] {
  const path = ["metadata", ...keys];
  if (forms[form].fits(text)) return [];
  if (hasPlaceholder(text)) return [placeholderAt(path)];
  return [{ path, sort: "always", cause: `${quoted(text)} is not a valid ${form}`, fix: `use ${forms[form].is}` }];
}

function unknownField(key: string): Refusal {
  const meant = nearest(key, fields);
  const [cause, fix] = [`metadata has no field ${quoted(key)}`, meant ? `write ${meant}` : "remove it"];
  return { path: ["metadata", key], sort: "always", cause, fix, isUnknownField: true };
}

/** For an object whose labels and annotations are known to be text. */
export function metadataRefusals({ kind, metadata }: KubeObject): Refusal[] {
  const { name, generateName, namespace, labels = {}, annotations = {} } = metadata;
  const bytes = new TextEncoder().encode(Object.entries(annotations).flat().join("")).length;
  const tooLarge: Refusal = {
    path: ["metadata", "annotations"],
    sort: "always",
    cause: `they take ${bytes} bytes, and the limit is ${annotationBytes}`,
  };
  return [
    ...Object.keys(metadata).flatMap((key) => (fields.includes(key) ? [] : unknownField(key))),
    // The name of a trust bundle starts with its signer's, which has colons.
    ...(kind === "ClusterTrustBundle" ? [] : misfit("name", name === generateName ? `${name}x` : name, "name")),
    ...(namespace ? misfit("namespace", namespace, "namespace") : []),
    ...Object.entries(labels).flatMap(([key, value]) => [
      ...misfit("label key", key, "labels"),
      ...misfit("label value", value, "labels", key),
    ]),
    ...Object.keys(annotations).flatMap((key) => misfit("annotation key", key, "annotations")),
    ...(bytes > annotationBytes ? [tooLarge] : []),
  ];
}
