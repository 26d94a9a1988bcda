import { mkdirSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readRepository } from "../../src/adapters/files/repository/index.js";
import { lineInTemplate } from "../../src/adapters/files/repository/template-lines.js";
import { readControllerConfig } from "../../src/adapters/files/settings.js";
import { readCommit } from "../../src/app/commit.js";
import { readFileObjects } from "../../src/app/file-objects.js";
import { keyOf } from "../../src/kube/object.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { file } from "../support/cli.js";
import { fluxKustomization, helmRelease, plain, repository, yaml } from "../support/repository.js";

const edge = plain("Gateway", "edge", { gatewayClassName: "eg", listeners: [] });
const route = (name: string, ...backendRefs) => plain("HTTPRoute", name, { rules: [{ backendRefs }] });
const service = (name: string) => plain("Service", name, { ports: [{ port: 80 }] }, "v1");

function read(files, options = {}, start = ".") {
  const root = repository(files);
  const { manifests, notes } = readRepository([join(root, start)], options);
  return {
    objects: manifests.map(({ object }) => object),
    keys: manifests.map(({ object }) => keyOf(object)),
    places: manifests.map((each) => `${relative(root, each.file)}:${each.lineOf()}`),
    notes: notes.map((note) => note.replaceAll(`${root}/`, "")),
  };
}

describe("a kustomization that only gathers files", () => {
  const layered = {
    "base/kustomization.yaml": { namespace: "base", resources: ["edge.yaml"] },
    "base/edge.yaml": [plain("GatewayClass", "eg"), edge],
    "base/draft.yaml": route("draft"),
    "prod/kustomization.yml": { namespace: "net", resources: ["../base"], components: ["../common"] },
    "common/kustomization.yaml": { kind: "Component", resources: ["namespace.yaml"] },
    "common/namespace.yaml": plain("Namespace", "any", {}, "v1"),
  };

  test.each([".", "prod", "prod/kustomization.yml"])("gives its namespace and each object's file, from %s", (start) => {
    const { keys, places } = read(layered, { namespace: "other" }, start);
    expect(keys).toEqual(["GatewayClass eg", "Gateway net/edge", "Namespace net"]);
    expect(places).toEqual(["base/edge.yaml:1", "base/edge.yaml:7", "common/namespace.yaml:1"]);
  });

  test("leaves out a file that it does not list, and says so", () =>
    expect(read(layered).notes).toEqual(["Skipped, as nothing that is deployed includes it: base/draft.yaml"]));

  test("is named where two overlays give different objects of one name", () => {
    const root = repository({
      "a/kustomization.yaml": { resources: ["edge.yaml"] },
      "a/edge.yaml": edge,
      "b.yaml": { ...edge, spec: {} },
    });
    expect(() => readCommit([root], {})).toThrow(/edge.yaml:1 \(through .*a\/kustomization.yaml\) and .*b.yaml:1/);
  });

  test("fetches nothing, and shows no credential of a URL", () => {
    const resources = ["https://me:token@git.example/a?key=token", "git@git.example:a/b", "edge.yaml"];
    const { keys, notes } = read({ "kustomization.yaml": { resources }, "edge.yaml": edge });
    expect([keys, notes]).toEqual([["Gateway default/edge"], [expect.stringMatching(/git.example\/a in .*git@/)]]);
    expect(notes.join()).not.toContain("token");
  });

  test.each([
    [{ resources: ["edge.yaml", "gone.yaml"] }, "gone.yaml is not in the repository"],
    [{ resources: ["edge.yaml", "."], namePrefix: "a-" }, "includes itself"],
    [{ resources: ["edge.yaml"], Resources: ["https://git.example/a"] }, "unknown field Resources"],
    [{ resources: ["edge.yaml"], patches: [{ Path: "https://git.example/{" }] }, "is not in the repository"],
    [{ resources: ["edge.yaml"], transformers: ["apiVersion: a/v1\nkind: Mine\n"] }, "needs the plugin Mine"],
    ["resources: [\n", "kustomization.yaml"],
    ["", "it is empty"],
    [{ resources: ["edge.yaml", "./edge.yaml"] }, "edge.yaml twice"],
  ])("is an error where it cannot be built: %j", (spec, cause) =>
    expect(() => read({ "kustomization.yaml": spec, "edge.yaml": edge })).toThrow(cause),
  );

  test.each([
    ["namespace: net\n resources:\n- ../base\n", "prod/kustomization.yml"],
    [{ resource: ["../base"] }, "unknown field resource"],
    [{ resources: "../base" }, "resources is not a list"],
  ])("is an error where it is broken and only its base has a Gateway: %j", (spec, cause) => {
    for (const start of [".", "prod"])
      expect(() => read({ ...layered, "prod/kustomization.yml": spec }, {}, start)).toThrow(cause);
  });

  test("does not pass for the delete of its objects when a change breaks it, unless it was broken before", () => {
    const broken = { ...layered, "prod/kustomization.yml": { resources: ["../bsae"] } };
    expect(() => readCommit(["prod"], { from: repository(layered), to: repository(broken) })).toThrow(
      "../bsae is not in",
    );
    const from = repository({ ...broken, "web.yaml": route("web") });
    expect(readCommit([], { from, to: repository(broken) }).submissions).toMatchObject([{ deleted: true }]);
  });
});

test("without kustomize or helm, what has a Gateway is an error and the rest is skipped", () => {
  vi.stubEnv("PATH", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const prefixed = (object) => ({
    "a/kustomization.yaml": { namePrefix: "a-", resources: ["a.yaml"] },
    "a/a.yaml": object,
  });
  const chart = (object) => ({ "a/Chart.yaml": { name: "a" }, "a/templates/a.yaml": object });
  expect(() => read(prefixed(edge))).toThrow("needs kustomize or kubectl on the PATH");
  expect(() => read(chart(edge))).toThrow("helm is not on the PATH");
  for (const files of [prefixed, chart])
    expect(read(files(service("web"))).notes).toEqual([expect.stringMatching(/^Skipped as unreadable.*: a/)]);
});

describe("other files in a folder", () => {
  test("are named if they are hidden and hold objects for a gateway", () => {
    const files = {
      "edge.yaml": edge,
      ".old/a/web.yaml": route("web"),
      ".github/ci.yaml": "on: push",
      "..data/edge.yaml": edge,
    };
    expect(read(files)).toMatchObject({
      keys: ["Gateway default/edge"],
      notes: ["Skipped as hidden, unless you name it: .old"],
    });
    expect(read(files, {}, ".old").keys).toEqual(["HTTPRoute default/web"]);
  });

  test("are skipped and named", () => {
    const { keys, notes } = read({
      "edge.yaml": edge,
      "package.json": '{"name": "a"}',
      "tsconfig.json": "{ // a comment\n a: [}",
      "k3d.yaml": { apiVersion: "k3d.io/v1", kind: "Simple", metadata: {} },
      "deployment.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{ .Values }\n",
      "node_modules/a/edge.yaml": edge,
    });
    expect(keys).toEqual(["Gateway default/edge"]);
    expect(notes).toEqual([
      "Skipped as unreadable, with nothing for a gateway in it: deployment.yaml, tsconfig.json",
      "Skipped as no manifest: k3d.yaml, package.json",
    ]);
  });

  test.each([
    ["with a syntax error", `${yaml(edge)}a: [\n`],
    ["in JSON", JSON.stringify(service("web"), null, 2).slice(0, -1)],
    ["without a name", yaml({ ...edge, metadata: {} })],
    ["without an apiVersion", yaml({ ...edge, apiVersion: undefined })],
    ["or deploy one", `${yaml(fluxKustomization("a", { path: "a" }))}\ta: b\n`],
    ["in UTF-16", Buffer.from(`\ufeff${yaml(edge)}`, "utf16le")],
  ])("are an error where they hold a kind that is read, %s", (_, content) =>
    expect(() => read({ "broken.yaml": content })).toThrow("broken.yaml"),
  );

  test.each(["samples", "samples/", "./samples", "**/b*.yaml", "broken.yaml"])(
    "are left out by --exclude %s",
    (pattern) =>
      expect(
        read({ "edge.yaml": edge, "samples/broken.yaml": `${yaml(edge)}a: [` }, { exclude: [pattern] }).keys,
      ).toHaveLength(1),
  );

  test("are not read through a link that leaves the repository, or in a circle", () => {
    const root = repository({ "edge.yaml": edge });
    mkdirSync(join(root, ".git"));
    symlinkSync(file(yaml(route("outside"))), join(root, "link.yaml"));
    symlinkSync(".", join(root, "again"));
    const { manifests, notes } = readRepository([root]);
    expect([manifests.length, notes]).toEqual([1, [expect.stringMatching(/link to nothing.*link.yaml/)]]);
  });
});

describe("a GitOps repository", () => {
  test("is read as Flux deploys it, from its top or from one cluster's folder", () => {
    const files = {
      "clusters/prod/self.yaml": fluxKustomization("self", { path: "./clusters/prod" }),
      "clusters/prod/edge.yaml": fluxKustomization("edge", { path: "./apps/edge", targetNamespace: "net" }),
      "apps/edge/edge.yaml": edge,
      "apps/edge/more/kustomization.yaml": { resources: ["web.yaml"] },
      "apps/edge/more/web.yaml": route("web"),
    };
    for (const start of [".", "clusters/prod"])
      expect(read(files, {}, start).keys.filter((key) => !key.startsWith("Kust"))).toEqual([
        "Gateway net/edge",
        "HTTPRoute net/web",
      ]);
  });

  test.each([
    ["a${A}", /[ab].flux.yaml: more than 5000 deployments/],
    ["a${A}${A}", /[ab].flux.yaml: its Flux variables come to more than 3 MiB/],
  ])("is refused if two folders deploy each other with the growing variable %s", (A, message) => {
    const deploying = (path: string) => fluxKustomization(path, { path, postBuild: { substitute: { A } } });
    const files = { "top/flux.yaml": deploying("a"), "a/flux.yaml": deploying("b"), "b/flux.yaml": deploying("a") };
    expect(() => read(files)).toThrow(message);
  });

  test.each(["abc", "cba", "bca"])("gets variables from what other Kustomizations deploy, in the order %s", (order) => {
    const taking = (name: string) => ({ postBuild: { substituteFrom: [{ kind: "ConfigMap", name }] } });
    const variables = (name: string, data) => ({ ...plain("ConfigMap", name, undefined, "v1"), data });
    const flux = {
      a: fluxKustomization("a", { path: "a", ...taking("late"), dependsOn: [{ name: "b" }] }),
      b: fluxKustomization("b", { path: "b", ...taking("only-in-the-cluster"), dependsOn: [{ name: "c" }] }),
      c: fluxKustomization("c", { path: "c" }),
    };
    const { keys } = read({
      "flux.yaml": [...order].map((name) => flux[name]),
      "a/web.yaml": route("${NAME:=wrong}"),
      "b/late.yaml": variables("late", { NAME: "web" }),
      "c/other.yaml": variables("other", {}),
    });
    expect(keys).toContain("HTTPRoute default/web");
  });

  test("has its variables replaced, by stand-ins where a Secret holds them", () => {
    const substituteFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "vars" }));
    const listener = { name: "${NAME:-${APP}}", port: "${PORT}", hostname: "a.${SECRET_DOMAIN}", protocol: "$${KEPT}" };
    const { objects, notes } = read({
      "vars.yaml": { ...plain("ConfigMap", "vars", undefined, "v1"), data: { PORT: "8080" } },
      "flux.yaml": fluxKustomization("edge", {
        path: "app",
        postBuild: { substitute: { APP: "web" }, substituteFrom },
      }),
      "app/edge.yaml": plain("Gateway", "edge", { listeners: [listener] }),
    });
    expect(objects.at(-1).spec.listeners).toEqual([
      { name: "web", port: 8080, hostname: "a.secret-domain.example", protocol: "${KEPT}" },
    ]);
    expect(notes).toEqual([
      expect.stringMatching(/^Defaults were used.*: NAME$/),
      "Stand-in values were used for these variables: SECRET_DOMAIN",
    ]);
  });

  test("gets stand-ins for a variable in a port, where no file says what replaces it", () => {
    const listeners = [{ name: "${KEPT}", port: "${PORT}" }];
    expect(read({ "edge.yaml": plain("Gateway", "edge", { listeners }) })).toMatchObject({
      objects: [{ spec: { listeners: [{ name: "${KEPT}", port: expect.any(Number) }] } }],
      notes: [expect.stringContaining("PORT")],
    });
  });

  test("gets a stand-in for a route in the values of a ConfigMap", () => {
    const data = { "values.yaml": yaml({ route: { parentRefs: [{ name: "edge" }] } }) };
    const release = helmRelease("web", { valuesFrom: [{ kind: "ConfigMap", name: "values" }] });
    const { keys } = read({ "a.yaml": release, "b.yaml": { ...plain("ConfigMap", "values", undefined, "v1"), data } });
    expect(keys).toContain("HTTPRoute default/web");
  });

  test("gets stand-ins for the routes in a HelmRelease's values", () => {
    const declared = {
      parentRefs: [{ name: "edge", namespace: "net" }],
      hostnames: ["{{ .Release.Name }}.example.com"],
    };
    const values = { route: { app: declared, off: { ...declared, enabled: false } } };
    const { objects, notes } = read({ "web.yaml": helmRelease("web", { values }) }, { namespace: "shop" });
    expect(objects.slice(1)).toMatchObject([
      {
        kind: "HTTPRoute",
        metadata: { namespace: "shop", name: "web" },
        spec: { ...declared, hostnames: ["web.example.com"] },
      },
    ]);
    expect(notes).toEqual(["Charts from elsewhere are not rendered: web", expect.stringContaining("stands in")]);
  });

  test("takes the namespace of an Argo CD Application where an object names none", () => {
    const spec = { source: { path: "app" }, destination: { namespace: "net" } };
    const { keys } = read({
      "application.yaml": plain("Application", "edge", spec, "argoproj.io/v1alpha1"),
      "app/edge.yaml": [edge, { ...route("web"), metadata: { name: "web", namespace: "shop" } }],
    });
    expect(keys.slice(1)).toEqual(["Gateway net/edge", "HTTPRoute shop/web"]);
  });
});

test("a place is found in a template that is no YAML", () => {
  const template = [
    "{{- if .Values.on }}",
    "kind: Gateway",
    "spec:",
    "  listeners:",
    "  - name: {{ .a }}",
    "    port: 1",
    "  - name: b",
    "    port: 2",
  ];
  const lineOf = (place: string) => lineInTemplate(template.join("\n"), "Gateway", 0, place);
  expect(["", "spec.listeners[1].port", "spec.listeners[0].tls"].map(lineOf)).toEqual([2, 8, 5]);
});

function stored(resources, paths: string[] = [], more = {}) {
  const flags = { envoyGateway: "twin", resources: [repository(resources)], ...more };
  return readFileObjects(flags, { commit: readCommit(paths, flags) }, loadRelease().crds);
}

describe("the stored objects", () => {
  test("are said to do nothing where a merge is not expanded", () => {
    const merging = plain(
      "EnvoyPatchPolicy",
      "p",
      { type: "JSONPatch", targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" } },
      "gateway.envoyproxy.io/v1alpha1",
    );
    const resources = [
      file({ ...merging, metadata: { name: "p", annotations: { "patchwarden.dev/merge": "version: 1" } } }),
    ];
    const notesWith = (commit) => readFileObjects({ resources }, { commit }, loadRelease().crds).notes;
    expect(notesWith(undefined)).toEqual([expect.stringContaining("not expanded, and so do nothing: default/p")]);
    expect(notesWith(readCommit(resources, {}))).toEqual([]);
  });

  test("take the namespace of -n", () =>
    expect(
      stored({ "edge.yaml": edge }, [], { namespace: "net" }).objects.get("Gateway", "net", "edge"),
    ).toBeDefined());

  test("may repeat an object, but not give two of one name", () => {
    expect(stored({ "a.yaml": edge, "b.yaml": edge }).objects.list("Gateway")).toHaveLength(1);
    expect(() => stored({ "a.yaml": edge, "b.yaml": { ...edge, spec: {} } })).toThrow(
      /edge is given twice, at .*a.yaml:1 and .*b.yaml:1/,
    );
  });

  test("gain the Services that live elsewhere, with every port that is asked for", () => {
    const refs = [
      { name: "store", port: 80 },
      { name: "store", port: 81 },
      { name: "db", port: 1, kind: "Backend" },
    ];
    const { objects, notes } = stored({ "a.yaml": route("web", ...refs) });
    expect(objects.list("Service")).toMatchObject([
      { metadata: { name: "store" }, spec: { ports: [{ port: 80 }, { port: 81 }] } },
    ]);
    expect(notes).toEqual(["This Service is assumed to exist elsewhere: default/store"]);
  });

  test("gain no Service that is really missing", () => {
    const names = ({ objects }) => objects.list("Service").map(({ metadata }) => metadata.name);
    const to = (name: string) => route("web", { name, port: 80 });
    const exported = { ...service("store"), metadata: { name: "store", uid: "1" } };
    expect(names(stored({ "a.yaml": [service("store"), to("stroe")] }))).toEqual(["store"]);
    expect(names(stored({ "a.yaml": [exported, to("other")] }))).toEqual(["store"]);
    expect(names(stored({ "a.yaml": service("store") }, [file(to("other"))]))).toEqual(["store"]);
  });
});

describe("the controller's settings", () => {
  const envoyGateway = { extensionApis: { enableLua: true } };
  const values = { config: { envoyGateway } };
  const valuesFrom = [{ kind: "ConfigMap", name: "values" }];
  const valuesMap = { ...plain("ConfigMap", "values", undefined, "v1"), data: { "values.yaml": yaml(values) } };

  test.each([
    ["Helm values", [values]],
    ["the values of a parent chart", [{ "gateway-helm": values }]],
    ["a HelmRelease", [helmRelease("eg", { values })]],
    [
      "an Application's parameters",
      [
        plain(
          "Application",
          "eg",
          {
            source: { helm: { parameters: [{ name: "config.envoyGateway.extensionApis.enableLua", value: "true" }] } },
          },
          "argoproj.io/v1alpha1",
        ),
      ],
    ],
    ["a HelmRelease and its ConfigMap", [helmRelease("eg", { valuesFrom }), valuesMap]],
    [
      "an Application",
      [plain("Application", "eg", { source: { helm: { values: yaml(values) } } }, "argoproj.io/v1alpha1")],
    ],
  ])("come from %s", (_, documents) =>
    expect(readControllerConfig(file(yaml(...documents)))).toMatchObject({ kind: "EnvoyGateway", ...envoyGateway }),
  );

  const fromChart = (chart: string, more = {}) => helmRelease("eg", { chart: { spec: { chart } }, ...more });
  const ociSource = plain(
    "OCIRepository",
    "eg",
    { url: "oci://example.com/envoyproxy/gateway-helm" },
    "source.toolkit.fluxcd.io/v1",
  );
  const application = (source) => plain("Application", "eg", { source }, "argoproj.io/v1alpha1");

  test.each([
    ["a HelmRelease of its chart", true, [fromChart("gateway-helm")]],
    [
      "one that names the chart's source",
      true,
      [helmRelease("eg", { chartRef: { kind: "OCIRepository", name: "eg" } }), ociSource],
    ],
    ["an Application of its chart", true, [application({ chart: "envoyproxy/gateway-helm" })]],
    ["another chart", false, [fromChart("ai-gateway-helm")]],
    ["a release with values from elsewhere", false, [fromChart("gateway-helm", { valuesFrom })]],
    ["a release that is patched", false, [fromChart("gateway-helm", { postRenderers: [{ kustomize: {} }] })]],
    [
      "an Application with values files",
      false,
      [application({ chart: "gateway-helm", helm: { valueFiles: ["a.yaml"] } })],
    ],
  ])("are the chart's defaults for %s with no values: %s", (_, isKnown, documents) =>
    expect(stored({ "eg.yaml": documents }).settings.config).toEqual(
      isKnown ? { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyGateway" } : undefined,
    ),
  );

  test("are found among the files, unless they are ambiguous or incomplete", () => {
    const other = helmRelease("other", { values: { config: { envoyGateway: {} } } });
    expect(stored({ "eg.yaml": helmRelease("eg", { values }) }).settings).toMatchObject({
      config: envoyGateway,
      note: expect.stringContaining("eg.yaml"),
    });
    for (const releases of [[helmRelease("eg", { values }), other], [helmRelease("eg", { values, valuesFrom })]])
      expect(stored({ "eg.yaml": releases }).settings).toEqual({ note: expect.stringContaining("assumed settings") });
  });
});
