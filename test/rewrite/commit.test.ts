import { describe, expect, test } from "vitest";
import { explain, isError } from "../../src/findings/finding.js";
import { reviewCommit } from "../../src/review/commit/index.js";
import { merging, never, policy, worldOf } from "./world.js";

const [cors, grpcWeb, router] = ["cors", "grpc_web", "router"].map((name) => `envoy.filters.http.${name}`);

const adding = (name, type, before) =>
  merging({
    scope: "httpFilter",
    select: { listener: "http" },
    before,
    add: { name, typed_config: { "@type": `type.googleapis.com/envoy.extensions.filters.http.${type}` } },
  });

const first = policy(adding(grpcWeb, "grpc_web.v3.GrpcWeb", router), [], { name: "a" });

describe.each([
  ["in their order", (policies) => policies],
  ["in reverse", (policies) => policies.toReversed()],
])("policies of one commit, given %s", (_name, arranged) => {
  async function afterFirst(second) {
    const requests = arranged([first, second]).map((after) => ({ change: { after } }));
    const reviewed = await reviewCommit(requests, worldOf(), () => never);
    expect(reviewed.flatMap(({ verdict }) => verdict.findings.filter(isError).map(explain))).toEqual([]);
    return arranged(reviewed)[1].change.after.spec.jsonPatches.map(({ operation }) => operation);
  }

  test("a merge finds the filter that an earlier merge adds", async () => {
    const operations = await afterFirst(policy(adding(cors, "cors.v3.Cors", grpcWeb), [], { name: "b" }));
    expect(operations.map(({ value }) => value?.name)).toContain(cors);
  });

  test("a position is pinned to what an earlier merge puts there", async () => {
    const path = "/default_filter_chain/filters/0/typed_config/http_filters/0/is_optional";
    const [pinned] = await afterFirst(policy({ rewrite: "pin" }, [{ op: "add", path, value: true }], { name: "b" }));
    expect(pinned.jsonPath).toContain(grpcWeb);
  });
});
