import { inRange } from "../../../src/release/version.js";
import { clusterCases } from "./clusters.js";
import { everydayCases } from "./everyday.js";
import { httpFilterCases } from "./http-filters.js";
import { listenerCases } from "./listeners.js";
import { placeCases } from "./places.js";
import { reachCases } from "./reach.js";
import { routeCases } from "./routes.js";
import { telemetryCases } from "./telemetry.js";
import { tlsCases } from "./tls.js";
import { valueCases } from "./values.js";
import { versionCases } from "./versions.js";

/** The unit tests hold our rules to these, and test/e2e/envoy-rules.test.ts holds these to the real Envoy. */
const cases = [
  ...valueCases,
  ...listenerCases,
  ...routeCases,
  ...httpFilterCases,
  ...telemetryCases,
  ...clusterCases,
  ...tlsCases,
  ...placeCases,
  ...reachCases,
  ...everydayCases,
  ...versionCases,
];

export const casesFor = (envoy: string) => cases.filter((one) => inRange(envoy, one.envoy ?? {}));
