import type { Budget } from "../lib/budget.js";
import type { JsonObject, Path } from "../lib/json.js";
import type { Build } from "../release/build.js";
import type { Schema } from "../xds/schema.js";
import type { EnvoyCode } from "./catalogue.js";

/** Something wrong at a path inside a resource. The review works out which operation is to blame. */
export interface Fault {
  readonly code: EnvoyCode;
  readonly path: Path;
  /** Faults are matched by code, cause and named elements, so a cause holds no list positions. */
  readonly cause: string;
  readonly fix: string;
  /** What users will meet although Envoy loads the config. It is said first. */
  readonly outage?: string;
  /** How many of the last keys of `path` lie inside the value that decided it. Absent when several resources did. */
  readonly depth?: number;
  /** The item at `path` has this fault at the end of any list. */
  readonly ifLast?: boolean;
}

export interface RuleContext {
  readonly schema: Schema;
  readonly build: Build;
  /** The proxy's bootstrap, where a dump has one. */
  readonly bootstrap: JsonObject | undefined;
  readonly budget: Budget;
  /** `path` starts at the message that the rule was given. */
  readonly report: (code: EnvoyCode, path: Path, cause: string, fix: string, ifLast?: boolean) => void;
  /** Says that Envoy looks a cluster up at load. Whether it exists is judged across resources. */
  readonly needCluster: (path: Path, name: string) => void;
  /** Says that Envoy builds nothing from a value further in. Its validation still counts, as do this rule's reports. */
  readonly unread: (...path: Path) => void;
}

/** Judges one message in normal form. Results are memoised by node, so a rule reads nothing outside it. */
export type Rule = (message: JsonObject, context: RuleContext) => void;

/** Rules by the full name of the message type that they judge, wherever it occurs. */
export type Rules = Readonly<Record<string, Rule>>;
