import type { Path } from "../../lib/json.js";

/** One reason for which the API server would not store an object. */
export interface Refusal {
  readonly path: Path;
  /** Whether it holds on every release, or by one release's CRDs, or is a rule that could not be tried. */
  readonly sort: "always" | "release" | "unchecked";
  readonly cause: string;
  readonly fix?: string;
  /** It is a plain misspelling, which no later release will accept. */
  readonly isTypo?: boolean;
  readonly isUnknownField?: boolean;
}

/** What Flux, kustomize, SOPS or Argo CD's Vault plugin replaces before the API server sees it. */
export const hasPlaceholder = (text: string): boolean =>
  /\$\{[A-Za-z_][^{}$]*\}|\$\([A-Za-z_]\w*\)|^ENC\[|<path:[^<>]+>/.test(text);

export const placeholderAt = (path: Path): Refusal => ({
  path,
  sort: "unchecked",
  cause: "it holds a placeholder, so a rule of the API server was not checked for it",
});
