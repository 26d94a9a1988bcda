import { readFileSync } from "node:fs";
import type { KubeObject } from "../../kube/object.js";
import { packageFile } from "../package.js";

/** Made from manifests/templates, which the image does not hold. */
export const templatesFile = packageFile("src/adapters/files/data/templates.json");

let templates: readonly KubeObject[] | undefined;

/** The PatchTemplates of the package, read when a policy first asks for one. */
export const shippedTemplates = (): readonly KubeObject[] =>
  (templates ??= JSON.parse(readFileSync(templatesFile, "utf8")) as KubeObject[]);
