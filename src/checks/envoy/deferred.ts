import type { Check } from "./compose.js";

/** For faults that Envoy meets only after an event that may never come, such as `a name resolves`. */
export const once =
  <T>(event: string, check: Check<T>): Check<T> =>
  (value, context) =>
    check(value, {
      ...context,
      report: (_code, path, cause, fix) => context.report("PW862", path, `once ${event}, ${cause}`, fix),
    });
