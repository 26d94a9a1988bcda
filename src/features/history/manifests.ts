import { stringify } from "yaml";
import type { KubeObject } from "../../kube/object.js";
import { oneLine } from "../../lib/text.js";

/** kubectl reads YAML 1.1, in which a bare `on` or `no` is a boolean. */
const style = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;

export const manifestsText = (documents: readonly { manifest: KubeObject; comment?: string }[]): string =>
  documents
    .map(({ manifest, comment }) => `${comment ? `# ${oneLine(comment)}\n` : ""}${stringify(manifest, style)}`)
    .join("---\n");
