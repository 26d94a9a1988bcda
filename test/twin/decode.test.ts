import { fromJson, toBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { decode } from "../../src/adapters/twin/discovery/decode.js";
import { readDump } from "../../src/xds/dump.js";
import { resourceTypes } from "../../src/xds/resource.js";
import { corpus, routesIn } from "./objects.js";

const schema = loadRelease().schema;
const { config } = await readDump(JSON.parse(corpus("worlds/shop/config-dump.json")), schema);

const encoded = (snapshot) =>
  Object.fromEntries(
    resourceTypes.map((type) => {
      const message = schema.resource(type);
      const bytesOf = (json) => toBinary(message, fromJson(message, json, { registry: schema.registry }));
      return [type, snapshot.all(type).map(bytesOf)];
    }),
  ) as Parameters<typeof decode>[0];

test("what is served over xDS reads as its config dump does", async () => {
  const reading = await decode(encoded(config), schema);
  expect(routesIn(reading.config).length).toBeGreaterThan(1);
  expect(reading.config.changesSince(config)).toEqual([]);
});

test("the same config in another order is the same snapshot", async () => {
  const first = await decode(encoded(config), schema);
  const { Cluster, ...others } = encoded(config);
  expect((await decode({ ...others, Cluster: Cluster.toReversed() }, schema, first)).config).toBe(first.config);
});

test("a changed route table shares its other routes with the last reading", async () => {
  const first = await decode(encoded(config), schema);
  const table = JSON.parse(JSON.stringify(config.get("RouteConfiguration", "shop/edge/http")));
  table.virtual_hosts[0].routes.unshift({ name: "new", match: { prefix: "/new" }, direct_response: { status: 200 } });
  const second = await decode(encoded(config.replace("RouteConfiguration", "shop/edge/http", table)), schema, first);
  const known = new Set(routesIn(first.config));
  expect(routesIn(second.config).filter((route) => !known.has(route))).toMatchObject([{ name: "new" }]);
});
