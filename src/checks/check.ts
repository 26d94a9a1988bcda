import type { Fact } from "../findings/fact.js";
import type { Premise } from "../findings/premises.js";
import type { Codes } from "../lib/code.js";
import type { Context } from "./context.js";
import type { Impact, Simulated } from "./impact.js";

/** A fact as a check gives it. The review fills in the gateway, and what the check's facts rest on. */
export type Report = Omit<Fact, "restsOn"> & Partial<Pick<Fact, "restsOn">>;

export type Reports = readonly Report[] | Promise<readonly Report[]>;

/** One concern: its codes, and a function for each thing that it wants to see. It never sets a severity. */
export interface Check {
  readonly codes: Codes;
  /** Of each fact that does not name its own. */
  readonly restsOn: readonly Premise[];
  /** For each gateway on which the change was simulated. It may throw LimitExceeded. */
  readonly simulated?: (impact: Simulated, context: Context) => Reports;
  /** For each gateway that the change reaches, simulated or not. */
  readonly gateway?: (impact: Impact, context: Context) => Reports;
  /** Once for the object. */
  readonly object?: (context: Context, impacts: readonly Impact[]) => Reports;
}
