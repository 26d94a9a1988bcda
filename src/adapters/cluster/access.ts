import type { MayDo } from "../../kube/access.js";
import { valueAt, type JsonObject } from "../../lib/json.js";
import { pathOf, type KubeApi } from "./api.js";

const accessReviews = { apiVersion: "authorization.k8s.io/v1", plural: "subjectaccessreviews" };

/** Asks the API server's own authorisers. */
export const accessReviewer =
  (api: Pick<KubeApi, "call">): MayDo =>
  async ({ username: user, groups, uid, extra }, resourceAttributes) => {
    const spec = { user, groups, uid, extra, resourceAttributes } as unknown as JsonObject;
    const body = { apiVersion: accessReviews.apiVersion, kind: "SubjectAccessReview", spec };
    return valueAt(await api.call("POST", pathOf(accessReviews), { body }), "status", "allowed") === true;
  };
