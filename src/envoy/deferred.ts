import { isRefusal } from "./catalogue.js";
import type { Check } from "./compose.js";
import type { Fault } from "./rule.js";

/** A refusal turned into a doubt, as Envoy meets it only after an event that may never come. */
export const deferred = <F extends Fault>(fault: F, event: string): F =>
  isRefusal(fault) ? { ...fault, code: "PW862", cause: `once ${event}, ${fault.cause}` } : fault;

/** Defers all that a check reports. An event reads like `its name resolves`. */
export const once =
  <T>(event: string, check: Check<T>): Check<T> =>
  (value, context) =>
    check(value, {
      ...context,
      report: (given, path, text, fix) => {
        const { code, cause } = deferred<Fault>({ code: given, path, cause: text, fix }, event);
        context.report(code, path, cause, fix);
      },
    });
