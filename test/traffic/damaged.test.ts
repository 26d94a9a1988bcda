import { expect, test } from "vitest";
import { sideOf, summarise } from "../../src/traffic/compare/summary.js";
import { effectiveRoutes } from "../../src/traffic/table/routes.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { configOf, jwtFilter, needsJwt, schema, send, to } from "./configs.js";

const match = { safe_regex: { regex: "/a.*" }, headers: [{ name: "x", string_match: { safe_regex: { regex: "1" } } }] };
const whole = configOf({ filters: [jwtFilter()], routes: [to("a", match, needsJwt()), to("b", "/")] });

/** Each copy of `node` that has `value` in one place. */
function* damaged(node, value) {
  for (const key of typeof node === "object" ? Object.keys(node) : [])
    for (const member of [value, ...damaged(node[key], value)])
      yield Object.assign(Array.isArray(node) ? [...node] : { ...node }, { [key]: member });
}

// A dump keeps what does not fit the schema.
test.each([null, 1, "a", {}, [null]].map((value) => [value]))("a config with %j in any place can be read", (value) => {
  for (const type of ["Listener", "RouteConfiguration"] as const)
    for (const resource of damaged(whole.all(type)[0], value)) {
      const config = Snapshot.of({
        Listener: whole.all("Listener"),
        RouteConfiguration: whole.all("RouteConfiguration"),
        [type]: [resource],
      });
      expect(effectiveRoutes(config, schema).length).toBeLessThan(3);
      expect(send(config, "/a", { headers: { x: "1" } }).outcome.kind).toBeTypeOf("string");
      expect(summarise(sideOf(whole, schema), sideOf(config, schema)).complete).toBe(true);
    }
});
