import { apiGroup } from "./object.js";

/** A question to the cluster's patchwarden. It is only ever created as a dry run, and the mutating webhook fills in its status. */
export const patchReviews = { apiVersion: `${apiGroup}/v1alpha1`, kind: "PatchReview", plural: "patchreviews" };

export const isPatchReview = ({ apiVersion, kind }: { apiVersion?: unknown; kind?: unknown }): boolean =>
  apiVersion === patchReviews.apiVersion && kind === patchReviews.kind;
