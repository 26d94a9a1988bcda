import { STATUS_CODES } from "node:http";
import type { JsonObject } from "../lib/json.js";

/** The caller's request cannot be taken as it is. Any other error is our failure. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A Kubernetes Status, which the API server knows how to show. */
export const failureStatus = (code: number, message: string): JsonObject => ({
  apiVersion: "v1",
  kind: "Status",
  status: "Failure",
  code,
  reason: (STATUS_CODES[code] ?? "").replaceAll(" ", ""),
  message,
});
