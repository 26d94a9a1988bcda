import type { Remark } from "../../findings/fact.js";
import type { Spot } from "../../findings/redactor.js";
import type { Budget } from "../../lib/budget.js";
import { defineCodes } from "../../lib/code.js";
import type { JsonObject } from "../../lib/json.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";

export const codes = defineCodes({
  PW310: {
    severity: "warning",
    category: "reference",
    title: "an earlier item hides what the patch writes",
    detail:
      "Envoy reads only the first item that fits, such as the first threshold of a priority, or the first route that matches.",
  },
  PW311: {
    severity: "warning",
    category: "reference",
    title: "rate limit limits nothing",
    detail: "It is never enabled or enforced, has no bucket or descriptors, or no filter reads it.",
  },
  PW312: {
    severity: "warning",
    category: "reference",
    title: "no route uses what the patch writes",
    detail: "A filter runs on no route, or each route has its own script, requirement or rules in place of these.",
  },
  PW313: {
    severity: "warning",
    category: "reference",
    title: "Lua script has no handler",
    detail: "Envoy calls only the global functions envoy_on_request and envoy_on_response.",
  },
  PW314: {
    severity: "info",
    category: "unverified",
    title: "not every patch was checked for its effect",
    detail: "The gateway's patches and routes are too many to search for dead patches within the limits.",
  },
  PW421: {
    failsWholeResult: true,
    severity: "warning",
    category: "conflict",
    title: "a stored policy goes dead",
    detail: "It stays Programmed, but after this change what it writes affects no request or connection.",
  },
});

/** A final config to judge a write in. */
export interface View {
  readonly config: Snapshot;
  /** A config that is much like it, and whose memos are likely to be warm. */
  readonly similar: Snapshot;
  readonly schema: Schema;
  readonly bootstrap: JsonObject | undefined;
  readonly budget: Budget;
}

/** Something that an operation wrote, and that Envoy may load and never act on. */
export interface Write {
  readonly spot: Spot;
  /** A policy's writes of one key are dead only if all are, as when a merge puts a filter on every listener. */
  readonly key: string;
  /** What can make it dead: its own resource, the matches of routes, or any listener or route table. */
  readonly reads: "resource" | "matches" | "filters";
  /** Why it affects nothing. Undefined if it does, if it is gone, or if that cannot be told. The words name nothing. */
  readonly whyDead: (view: View) => Remark | undefined;
}
