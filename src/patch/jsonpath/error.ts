/** Envoy Gateway cannot use a JSONPath. `panic` means that evaluating it crashes the Gateway's whole translation. */
export class JsonPathError extends Error {
  constructor(
    readonly kind: "syntax" | "root" | "panic",
    message: string,
    readonly fix: string,
  ) {
    super(message);
  }
}
