import { explain } from "../../src/findings/finding.js";
import { withChanges } from "../../src/kube/store.js";
import { review } from "../../src/review/review.js";
import { extension } from "../envoy/world.js";
import { recordedWorld } from "../support/corpus.js";
import { add, hcm, onListener } from "../support/policies.js";

export const shop = await recordedWorld("shop");

export const addFilter = (type: string, fields = {}, name = "added") =>
  onListener(add(`${hcm}/http_filters/0`, extension(`filters.http.${type}`, fields, name)));

/** The rules do not model this filter, and Envoy refuses it without descriptors. */
export const faultyFilter = (name = "added") =>
  addFilter("grpc_field_extraction.v3.GrpcFieldExtractionConfig", { descriptor_set: { inline_string: "x" } }, name);

/** The rules do not model this filter either, and Envoy loads it. */
export const unmodelledFilter = addFilter("tap.v3.Tap", { common_config: { admin_config: { config_id: "a" } } });

export const timeout = (value = "7s") => onListener(add(`${hcm}/stream_idle_timeout`, value));

/** The verdict on a policy, without advice and drains. */
export async function verdictOn(after, envoy, { world = shop, stored = [], before, signal, ...more } = {}) {
  const objects = withChanges(
    world.objects,
    [...stored, ...(before ? [before] : [])].map((object) => ({ after: object })),
  );
  const { allowed, findings, drains } = await review(
    { change: { before, after } },
    { ...world, objects, envoy, ...more },
    signal ?? new AbortController().signal,
  );
  const said = findings.filter(({ category }) => ["envoy", "unverified", "gateway"].includes(category));
  return { allowed, drains, codes: said.map(({ code }) => code), said, text: findings.map(explain).join("\n") };
}
