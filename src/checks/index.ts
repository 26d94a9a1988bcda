import { annotationsCheck } from "./annotations.js";
import type { Check } from "./check.js";
import { conditionsCheck } from "./conditions.js";
import { coverageCheck } from "./coverage.js";
import { deadPatchesCheck } from "./dead/index.js";
import { drainingRoutesCheck } from "./draining-routes.js";
import { drainsCheck } from "./drains.js";
import { expansionCheck } from "./expansion.js";
import { freezeCheck } from "./freeze.js";
import { harmCheck } from "./harm.js";
import { lostProtectionsCheck } from "./lost-protections.js";
import { metricsSinkCheck } from "./metrics-sink.js";
import { narrowerPoliciesCheck } from "./narrower-policies.js";
import { nativeSettingCheck } from "./native-setting.js";
import { noEffectCheck } from "./no-effect.js";
import { operationsCheck } from "./operations/index.js";
import { schemaOnlyCheck } from "./operations/schema-only.js";
import { overwritesCheck } from "./overwrites.js";
import { parentsCheck } from "./parents.js";
import { positionsCheck } from "./positions.js";
import { proxiesCheck } from "./proxies.js";
import { proxyPodCheck } from "./proxy-pod.js";
import { referencesCheck } from "./references.js";
import { refusalsCheck } from "./refusals/index.js";
import { releaseCheck } from "./release.js";
import { renumberedClustersCheck } from "./renumbered-clusters.js";
import { stoppedCheck } from "./stopped.js";
import { storedTargetsCheck } from "./stored-targets.js";
import { targetCheck } from "./target.js";
import { templateCheck } from "./template.js";
import { writesCheck } from "./writes.js";

/** Every check, in the order in which their findings are shown. To add one, write its file and name it here. */
export const checks: readonly Check[] = [
  operationsCheck,
  schemaOnlyCheck,
  targetCheck,
  stoppedCheck,
  parentsCheck,
  refusalsCheck,
  conditionsCheck,
  referencesCheck,
  storedTargetsCheck,
  writesCheck,
  renumberedClustersCheck,
  positionsCheck,
  overwritesCheck,
  narrowerPoliciesCheck,
  noEffectCheck,
  deadPatchesCheck,
  harmCheck,
  lostProtectionsCheck,
  drainingRoutesCheck,
  drainsCheck,
  proxiesCheck,
  proxyPodCheck,
  coverageCheck,
  releaseCheck,
  annotationsCheck,
  expansionCheck,
  templateCheck,
  nativeSettingCheck,
  metricsSinkCheck,
  freezeCheck,
];
