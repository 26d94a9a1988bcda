import { Ajv, type ValidateFunction } from "ajv";
import type { ReviewRequest } from "../checks/context.js";
import { groupOf, kindInfo, listenerRelatedKinds, referencedKinds } from "../kube/kinds.js";
import { apiGroup, type Change, type KubeObject } from "../kube/object.js";
import { isPatchReview } from "../kube/patch-review.js";
import { objectAt, stringAt, type JsonObject } from "../lib/json.js";
import { oneLine } from "../lib/text.js";
import { HttpError } from "./errors.js";

/** The parts of admission.k8s.io/v1 AdmissionRequest that are read. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  readonly subResource?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly userInfo?: JsonObject & { readonly username?: string; readonly groups?: readonly string[] | null };
  readonly object?: JsonObject | null;
  readonly oldObject?: JsonObject | null;
  readonly dryRun?: boolean | null;
  readonly options?: JsonObject | null;
}

const text = { type: "string" };
const name = { type: "string", maxLength: 1024 };
const textMap = { type: ["object", "null"], additionalProperties: text };

const reviewSchema = {
  type: "object",
  required: ["apiVersion", "kind", "request"],
  properties: {
    apiVersion: { const: "admission.k8s.io/v1" },
    kind: { const: "AdmissionReview" },
    request: {
      type: "object",
      required: ["uid", "operation"],
      properties: {
        uid: { ...name, minLength: 1 },
        operation: { enum: ["CREATE", "UPDATE", "DELETE", "CONNECT"] },
        subResource: name,
        name,
        namespace: name,
        userInfo: { type: "object", properties: { username: name, groups: { type: ["array", "null"], items: text } } },
        object: { type: ["object", "null"] },
        oldObject: { type: ["object", "null"] },
        options: { type: ["object", "null"] },
        dryRun: { type: ["boolean", "null"] },
      },
    },
  },
};

const objectSchema = {
  type: "object",
  required: ["apiVersion", "kind", "metadata"],
  properties: {
    apiVersion: name,
    kind: name,
    metadata: {
      type: "object",
      required: ["name"],
      properties: {
        name,
        namespace: name,
        uid: name,
        resourceVersion: name,
        creationTimestamp: { type: ["string", "null"] },
        deletionTimestamp: { type: ["string", "null"] },
        labels: textMap,
        annotations: textMap,
      },
    },
  },
};

const ajv = new Ajv({ allowUnionTypes: true });
const isReview = ajv.compile<{ request: AdmissionRequest }>(reviewSchema);
export const isWellFormed = ajv.compile<KubeObject>(objectSchema);

function checked<T>(validate: ValidateFunction<T>, value: unknown, place: string): T {
  if (validate(value)) return value;
  const { instancePath = "", message, params } = validate.errors?.[0] ?? {};
  const allowed = [params?.allowedValue ?? params?.allowedValues ?? []].flat().join(", ");
  const problem = `${place}${instancePath.slice(0, 200).replaceAll("/", ".")} ${message}${allowed && `: ${allowed}`}`;
  throw new HttpError(400, `not an admission.k8s.io/v1 AdmissionReview: ${oneLine(problem)}`);
}

export const admissionRequestOf = (body: unknown): AdmissionRequest => checked(isReview, body, "body").request;

const reviewedKinds = new Set(["EnvoyPatchPolicy", ...listenerRelatedKinds, ...referencedKinds]);

export function isReviewedKind(object: JsonObject): boolean {
  const known = kindInfo({ apiVersion: stringAt(object, "apiVersion") ?? "", kind: stringAt(object, "kind") ?? "" });
  if (!known) return isPatchReview(object);
  const { kind, apiVersion } = known;
  return reviewedKinds.has(kind) || groupOf(apiVersion) === apiGroup;
}

/** Under `generateName`, a mutator sees the object before it has a name. */
function withIdentity(object: JsonObject, request: AdmissionRequest): JsonObject {
  const metadata = objectAt(object, "metadata");
  if (!metadata || (metadata.name && (metadata.namespace || !request.namespace))) return object;
  const name = metadata.name || request.name || metadata.generateName || "";
  const namespace = metadata.namespace || request.namespace;
  return { ...object, metadata: { ...metadata, name, ...(namespace && { namespace }) } };
}

function objectIn(request: AdmissionRequest, field: "object" | "oldObject"): KubeObject {
  const object = request[field];
  return checked(isWellFormed, object && withIdentity(object, request), `body.request.${field}`);
}

function changeOf(request: AdmissionRequest): Change {
  if (request.operation === "DELETE") return { before: objectIn(request, "oldObject") };
  const after = objectIn(request, "object");
  return request.operation === "UPDATE" && request.oldObject
    ? { before: objectIn(request, "oldObject"), after }
    : { after };
}

/** Undefined for what a broad webhook rule may send but is none of our business. */
export function reviewRequestOf(request: AdmissionRequest): ReviewRequest | undefined {
  if (request.subResource || request.operation === "CONNECT") return undefined;
  const subject = request.operation === "DELETE" ? request.oldObject : request.object;
  // The admission API allows a delete without the old object, and a delete must go through.
  if (!subject && request.operation === "DELETE") return undefined;
  if (subject?.apiVersion && subject.kind && !isReviewedKind(subject)) return undefined;
  const { username, groups } = request.userInfo ?? {};
  return {
    change: changeOf(request),
    requester: {
      username: username ?? "",
      groups: groups ?? [],
      uid: stringAt(request.userInfo, "uid"),
      extra: objectAt(request.userInfo, "extra"),
      fieldManager: stringAt(request.options, "fieldManager"),
    },
    dryRun: request.dryRun === true,
  };
}
