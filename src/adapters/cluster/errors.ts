/** The cluster cannot be used as it is set up. The message is for the operator. */
export class ClusterError extends Error {}

/** The account may not read all that Envoy Gateway translates. */
export class MissingRights extends ClusterError {}

/** The API server answered with a status other than 2xx. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** From the header `Retry-After`. */
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;
