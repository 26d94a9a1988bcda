const mebibytes = 1024 * 1024;

/** What one request may cost the server before its review starts (docs/limits.md). */
export const defaultLimits = {
  /** The API server takes objects of up to 3 MiB, and a review holds two. */
  bodyBytes: 7 * mebibytes,
  /** JSON.parse cannot be interrupted, and takes seconds on 7 MiB of brackets. */
  values: 400_000,
  /** Nesting of the object under review. Code that walks an object recurses. */
  depth: 256,
  /** Below this, a body is too small to be worth counting in any way. */
  smallBodyBytes: 64 * 1024,
  /** Large bodies that are still arriving, from all callers. */
  arrivingBytes: 64 * mebibytes,
  /** Unanswered reviews of one namespace. */
  namespaceReviews: 1000,
  namespaceBytes: 32 * mebibytes,
  /** For the TLS handshake, and again for headers and body. */
  arrivalMs: 10_000,
};

export type Limits = Readonly<typeof defaultLimits>;

const defaultTimeoutMs = 10_000;
const longestTimeoutMs = 30_000;
/** From the signal to giving up: time for a review to say what it could not verify. */
export const graceMs = 400;

/** The time that a review may take. The API server's `?timeout=10s` is the time left rounded up, so up to a second too long. */
export function timeAllowed(url: string): number {
  const seconds = Number(/[?&]timeout=(\d+(?:\.\d+)?)s(?:&|$)/.exec(url)?.[1]);
  const timeout = seconds > 0 ? Math.min(seconds * 1000, longestTimeoutMs) : defaultTimeoutMs;
  return Math.max(timeout - 1100 - graceMs, timeout / 2);
}
