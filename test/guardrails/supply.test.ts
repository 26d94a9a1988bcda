import { describe, expect, test } from "vitest";
import { configAfter } from "../../src/review/result.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { selfSigned } from "../e2e/stack/certificate.js";
import { signal, storing } from "../review/harness.js";
import { add, hcm, patch, policy } from "../support/policies.js";
import { object } from "../twin/objects.js";
import { base, clusterWith } from "./cluster.js";
import { any, byRed, guardedBy, guardrail, judged, listener, merged, route, shared } from "./world.js";

/** The base once the shared listener and its table are named after another Gateway's listener. */
function named(name: string) {
  const all = (type) => JSON.parse(JSON.stringify(base.config.all(type)).replaceAll(`"${shared}"`, `"${name}"`));
  return Snapshot.of({
    Listener: all("Listener"),
    RouteConfiguration: all("RouteConfiguration"),
    Cluster: all("Cluster"),
  });
}

const blueGateway = merged.objects.get("Gateway", "blue", "web");
const leaving = { before: blueGateway };
const guard = byRed(listener(add("/per_connection_buffer_limit_bytes", 1024)), {
  name: "guard",
  metadata: { namespace: "platform" },
});

describe("a rename of the shared listener", () => {
  const renaming = (...policies) => {
    const cluster = clusterWith(merged, ...policies);
    cluster.state.next = named("red/web/http");
    return { ...cluster, happen: () => Object.assign(cluster.state, { now: cluster.state.next, gone: [blueGateway] }) };
  };

  test("is patched under both names until it has happened, and the author's file stays valid", async () => {
    const cluster = renaming(guard);
    expect(await cluster.admit(leaving, { dryRun: true })).toEqual({ allowed: true, codes: ["PW433"] });
    expect(cluster.names("guard")).toEqual([shared]);
    expect(await cluster.admit(leaving)).toEqual({ allowed: true, codes: ["PW433"] });
    await cluster.audit();
    await cluster.apply(guard);
    expect(cluster.names("guard")).toEqual([shared, "red/web/http"]);
    cluster.happen();
    await cluster.audit();
    expect(cluster.names("guard")).toEqual(["red/web/http"]);
    expect((await judged(cluster.stored.get("guard"), cluster.world())).all).not.toContain("PW118");

    cluster.state.next = named("green/web/http");
    cluster.state.time = 1;
    await cluster.admit({ before: object("Gateway", "green/old", blueGateway.spec) });
    cluster.state.now = cluster.state.next;
    await cluster.apply(guard);
    expect(cluster.names("guard")).toEqual(["green/web/http"]);
  });

  test("shows in the config that commands print, and names no neighbour's policy to a tenant", async () => {
    const world = renaming(guard).world();
    const { config } = await configAfter("shared", [leaving], world, signal);
    expect(config.get("Listener", "red/web/http").per_connection_buffer_limit_bytes).toBe(1024);
    expect((await judged(leaving, world)).all).toMatch(/PW433.*operations of 1 policy of other namespaces$/m);
  });

  test("that never happens is taken back", async () => {
    const cluster = renaming(guard);
    await cluster.admit(leaving);
    cluster.state.time = 61_000;
    await cluster.audit();
    expect(cluster.names("guard")).toEqual([shared]);
  });

  test("that no webhook saw is followed by the audit, but not by the policies of whoever left", async () => {
    const own = byRed(listener(add("/stat_prefix", "a")), { name: "own", metadata: { namespace: "blue" } });
    const cluster = renaming(guard, own);
    await cluster.audit();
    cluster.happen();
    await cluster.audit();
    expect([cluster.names("guard"), cluster.names("own")]).toEqual([["red/web/http"], [shared]]);
  });

  test("keeps a pin on the element that its position stood for", async () => {
    const pinned = byRed(patch("RouteConfiguration", shared, add("/virtual_hosts/1/routes/0/route/timeout", "5s")), {
      metadata: { annotations: { "patchwarden.dev/rewrite": "pin" } },
    });
    const cluster = renaming();
    const [{ operation }] = (await cluster.apply(pinned)).spec.jsonPatches;
    const table = cluster.state.next.get("RouteConfiguration", "red/web/http");
    cluster.state.next = cluster.state.next.replace("RouteConfiguration", table.name, {
      ...table,
      virtual_hosts: table.virtual_hosts.slice(1),
    });
    await cluster.admit(leaving);
    cluster.happen();
    await cluster.audit();
    expect((await cluster.apply(pinned)).spec.jsonPatches).toMatchObject([{ name: "red/web/http", operation }]);
  });

  test("lets the tenant leave when a policy cannot follow", async () => {
    const cluster = renaming(guard);
    cluster.state.refuses = true;
    expect(await cluster.admit(leaving)).toMatchObject({ allowed: true, codes: expect.arrayContaining(["PW434"]) });
  });

  test("is never carried out under patchwarden's account on the word of a policy's author", async () => {
    const record = [{ type: "Listener", from: ["red/web/gone"], to: shared, at: 5, pending: true }];
    const forged = byRed(patch("Listener", "red/web/gone", add("/stat_prefix", "a")), {
      metadata: { annotations: { "patchwarden.dev/renamed": JSON.stringify(record) } },
    });
    const cluster = clusterWith(merged, forged);
    await cluster.audit();
    expect(cluster.stored.get("p").metadata.annotations["patchwarden.dev/renamed"]).not.toContain("pending");
    expect(cluster.names("p")).toEqual(["red/web/gone"]);
  });
});

describe("a supplied setting", () => {
  const cors = { name: "envoy.filters.http.cors", typed_config: any("filters.http.cors.v3.Cors") };
  const settings = [
    {
      name: "slashes",
      scope: "connectionManager",
      value: { path_with_escaped_slashes_action: "KEEP_UNCHANGED", http_filters: [cors] },
    },
    { name: "buffers", scope: "cluster", value: { per_connection_buffer_limit_bytes: 1024 } },
  ];
  const supplying = storing(
    guardedBy({ profile: "baseline" }),
    guardrail({ require: { settings, supply: true } }, "platform"),
  );
  const arriving = { after: object("Gateway", "red/first", blueGateway.spec) };
  const empty = (...policies) => {
    const cluster = clusterWith(supplying, ...policies);
    cluster.state.now = Snapshot.of({});
    return cluster;
  };

  test("is stored before its Gateway is admitted, and never on a dry run", async () => {
    const cluster = empty();
    expect(await cluster.admit(arriving, { dryRun: true })).toEqual({ allowed: true, codes: ["PW636"] });
    expect(cluster.stored.size).toBe(0);
    expect((await cluster.admit(arriving)).allowed).toBe(true);
    expect(cluster.stored.size).toBe(2);
    cluster.state.now = base.config;
    const written = JSON.stringify([...cluster.stored.values()]);
    cluster.state.time = 61_000;
    await cluster.audit();
    expect(JSON.stringify([...cluster.stored.values()])).toBe(written);
    expect((await judged(guardrail({ require: { settings } }, "other"), cluster.world())).codes).toEqual([]);
  });

  test("counts as stored where files lack it, so no tenant is blamed for it and none may override it", async () => {
    const strict = storing(
      guardedBy({ profile: "restricted" }),
      guardrail({ require: { settings, supply: true } }, "platform"),
    );
    const cluster = clusterWith(strict);
    expect(await cluster.admit(arriving, { dryRun: true })).toEqual({ allowed: true, codes: [] });
    expect((await judged(byRed(route("/route/timeout", "5s")), strict)).codes).toEqual([]);
    const { config } = await configAfter("shared", [], strict, signal);
    expect(JSON.stringify(config.get("Listener", shared))).toContain("KEEP_UNCHANGED");
    const overriding = byRed(listener(add(`${hcm}/path_with_escaped_slashes_action`, "REJECT_REQUEST")), {
      metadata: { namespace: "platform" },
    });
    expect((await judged(overriding, strict)).codes).toContain("error PW630");
  });

  test("that cannot be stored denies the Gateway", async () => {
    const cluster = empty();
    cluster.state.refuses = true;
    expect(await cluster.admit(arriving)).toMatchObject({ allowed: false, codes: expect.arrayContaining(["PW637"]) });
  });

  test("reaches what is there already, and goes once nothing requires it", async () => {
    const cluster = clusterWith(supplying);
    await cluster.audit();
    expect(cluster.stored.size).toBe(2);
    const unguarded = clusterWith(merged, ...cluster.stored.values());
    await unguarded.audit();
    expect(unguarded.stored.size).toBe(2);
    unguarded.state.time = 61_000;
    await unguarded.audit();
    expect(unguarded.stored.size).toBe(0);
  });

  test("goes at once with the Gateway that it was stored for, and not with an earlier one of that name", async () => {
    const gateway = (uid: string) => ({ kind: "Gateway", metadata: { namespace: "red", name: "edge", uid } });
    const annotations = {
      "patchwarden.dev/supplied-at": new Date(0).toISOString(),
      "patchwarden.dev/supplied-for": "new",
    };
    const cluster = clusterWith(
      supplying,
      policy([], { name: "patchwarden-supplied-a", metadata: { namespace: "red", annotations } }),
    );
    const left = async (uid: string) => {
      cluster.upkeep.observe({ before: gateway(uid) });
      await cluster.upkeep.visit("red/edge", cluster.world(), signal);
      return cluster.stored.size;
    };
    expect([await left("old"), await left("new")]).toEqual([1, 0]);
  });

  test("has a name that no tenant may use", async () => {
    const world = { ...guardedBy({ profile: "restricted" }), mayDo: async () => false };
    const forged = byRed(route("/route/timeout", "5s"), { name: "patchwarden-supplied-a" });
    expect((await judged(forged, world, { requester: { username: "dev", groups: [] } })).all).toMatch(
      /PW431\] metadata.name/,
    );
  });
});

describe("on a port with several certificates", () => {
  const https = (name: string) => ({ name, port: 443, protocol: "HTTPS", tls: { certificateRefs: [{ name }] } });
  const gateway = object("Gateway", "red/tls", { gatewayClassName: "shared", listeners: [https("a"), https("b")] });
  const { cert, key } = selfSigned("a.example.com");
  const certificate = { tls_certificate_sds_secret_configs: [{ name: "red/a", sds_config: { ads: {} } }] };
  const context = (version?: string, more = {}) =>
    any("transport_sockets.tls.v3.DownstreamTlsContext", {
      common_tls_context: { ...(version && { tls_params: { tls_minimum_protocol_version: version } }), ...more },
    });
  const chain = (name: string, version?: string) => ({
    name: `red/tls/${name}`,
    filter_chain_match: { server_names: [`${name}.example.com`] },
    transport_socket: { name: "tls", typed_config: context(version, certificate) },
    filters: base.config.get("Listener", shared).default_filter_chain.filters,
  });
  const withTls = (second?: string) =>
    base.config
      .add("Secret", {
        name: "red/a",
        tls_certificate: { certificate_chain: { inline_string: cert }, private_key: { inline_string: key } },
      })
      .add("Listener", {
        listener_filters: [{ name: "tls", typed_config: any("filters.listener.tls_inspector.v3.TlsInspector") }],
        name: "red/tls/a",
        address: { socket_address: { address: "0.0.0.0", port_value: 10443 } },
        filter_chains: [chain("a", "TLSv1_2"), chain("b", second)],
      });
  const requiring = (setting, more, next, ...policies) => {
    const require = { settings: [{ name: "s", names: ["red/tls/*"], ...setting }], ...more };
    const cluster = clusterWith(storing(merged, guardrail({ require }, "platform")), ...policies);
    cluster.state.next = next;
    return cluster;
  };
  const required = async (cluster) =>
    (await cluster.admit({ after: gateway })).codes.filter((code) => !code.startsWith("PW4"));

  const minimum = {
    scope: "listener",
    value: { filter_chains: [{ transport_socket: { typed_config: context("TLSv1_2") } }] },
  };
  test.each([
    ["TLSv1_0", ["PW630"]],
    ["TLSv1_3", []],
    [undefined, []],
  ])("a least TLS version holds of every chain: %s", async (version, codes) => {
    expect(await required(requiring(minimum, {}, withTls(version)))).toEqual(codes);
  });

  test("it is supplied to the chain that lacks it, by name", async () => {
    const cluster = requiring(minimum, { supply: true }, withTls("TLSv1_0"));
    expect(await required(cluster)).toEqual(["PW636"]);
    expect(JSON.stringify([...cluster.stored.values()])).toContain("filter_chains[?(@.name=='red/tls/b')]");
  });

  test("a patch that names only the first listener gets a warning, and a supplied one covers each name", async () => {
    const buffers = { scope: "listener", value: { per_connection_buffer_limit_bytes: 1024 } };
    const on = (...names) =>
      byRed(names.map((name) => patch("Listener", name, add("/per_connection_buffer_limit_bytes", 1024))));
    expect(await required(requiring(buffers, {}, withTls(), on("red/tls/a")))).toEqual(["PW635"]);
    expect(await required(requiring(buffers, {}, withTls(), on("red/tls/a", "red/tls/b")))).toEqual([]);
    const cluster = requiring(buffers, { supply: true }, withTls());
    expect(await required(cluster)).toEqual(["PW636"]);
    expect([...cluster.stored.keys()].flatMap(cluster.names)).toEqual(["red/tls/a", "red/tls/b"]);
  });
});

describe("nobody is held hostage", () => {
  const testing = (namespace: string) =>
    byRed(listener({ op: "test", path: `${hcm}/merge_slashes`, value: true }), {
      name: "stored",
      priority: 1,
      metadata: { namespace },
    });
  const breaking = (namespace: string) =>
    byRed(listener(add(`${hcm}/merge_slashes`, false)), { metadata: { namespace } });
  const admin = { requester: { username: "admin", groups: ["system:masters"] } };

  test.each([
    ["a tenant's policy does not stop the platform's", "baseline", "red", "platform", {}, true],
    ["nor a neighbour's", "baseline", "red", "blue", {}, true],
    ["nor the operator's in its own namespace", "baseline", "red", "red", admin, true],
    ["nor, with no guardrail, the operator's", undefined, "red", "platform", admin, true],
    ["the platform's stops a tenant's", "baseline", "platform", "red", {}, false],
    ["a tenant's stops its own", "baseline", "red", "red", {}, false],
    ["and the platform's stops its own", "baseline", "platform", "platform", admin, false],
  ])("%s", async (_name, profile, stored, author, request, allowed) => {
    const verdict = await judged(breaking(author), storing(guardedBy({ profile }), testing(stored)), request);
    expect(verdict).toMatchObject({ allowed, all: expect.stringContaining("PW401") });
  });
});
