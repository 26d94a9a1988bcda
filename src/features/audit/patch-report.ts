import { apiGroup } from "../../kube/object.js";

/** The chart's own kind of report, in the shape of an OpenReports Report, so that findings last on any cluster. */
export const patchReports = { apiVersion: `${apiGroup}/v1alpha1`, plural: "patchreports", kind: "PatchReport" };
