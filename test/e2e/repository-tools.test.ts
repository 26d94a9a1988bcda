import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { parseManifests, placeOf } from "../../src/adapters/files/manifests.js";
import { readRepository } from "../../src/adapters/files/repository/index.js";
import { readCommit } from "../../src/app/commit.js";
import { keyOf } from "../../src/kube/object.js";
import { file } from "../support/cli.js";
import { fluxKustomization, helmRelease, plain, repository, yaml } from "../support/repository.js";
import { run, tool } from "./stack/index.js";

beforeEach(() => {
  vi.stubEnv("PATH", [dirname(tool("kubectl")), dirname(tool("helm")), process.env.PATH].join(":"));
  return () => void vi.unstubAllEnvs();
});

const edge = plain("Gateway", "edge", { gatewayClassName: "eg", listeners: [{ name: "http", port: 80 }] });
const web = plain("HTTPRoute", "web");
const read = (root: string, options = {}) => {
  const { manifests, notes } = readRepository([root], options);
  return { manifests, notes, found: manifests.map((each) => `${keyOf(each.object)} ${relative(root, placeOf(each))}`) };
};

describe("kustomize", () => {
  test("agrees with what is read without it", () => {
    const root = repository({
      "kustomization.yaml": { namespace: "net", resources: ["base", "web.yaml"], images: [{ name: "a", newTag: "b" }] },
      "web.yaml": { ...web, metadata: { name: "web", namespace: "shop" } },
      "base/kustomization.yaml": { namespace: "base", resources: ["edge.yaml"] },
      "base/edge.yaml": [edge, plain("GatewayClass", "eg"), plain("Namespace", "any", {}, "v1")],
    });
    const built = parseManifests(execFileSync(tool("kubectl"), ["kustomize", root], { encoding: "utf8" }), "built");
    const byKey = (manifests) => Object.fromEntries(manifests.map(({ object }) => [keyOf(object), object]));
    expect(byKey(read(root).manifests)).toEqual(byKey(built));
  });

  const toPort = (port: number) => yaml({ ...edge, spec: { listeners: [{ name: "http", port }] } });

  test("gives prefixes, patches and generated objects, each with its source", () => {
    const { found, manifests } = read(
      repository({
        "base/kustomization.yaml": {
          resources: ["all.yaml"],
          configMapGenerator: [{ name: "lua", files: ["a=../a.lua"] }],
        },
        "a.lua": "-- a script",
        "base/all.yaml": [web, edge],
        "prod/kustomization.yaml": {
          namespace: "net",
          namePrefix: "p-",
          resources: ["../base"],
          patches: [{ path: "port.yaml" }],
        },
        "prod/port.yaml": toPort(81),
      }),
    );
    expect(found).toEqual([
      expect.stringMatching(/^ConfigMap net\/p-lua-\w+ base\/kustomization.yaml:1$/),
      "Gateway net/p-edge base/all.yaml:7",
      "HTTPRoute net/p-web base/all.yaml:1",
    ]);
    expect(manifests[0].object.data).toEqual({ a: "-- a script" });
    expect(manifests[1].object).toEqual({
      ...edge,
      metadata: { name: "p-edge", namespace: "net" },
      spec: { ...edge.spec, listeners: [{ name: "http", port: 81 }] },
    });
  });

  test("applies the patches of a Flux Kustomization", () => {
    const flux = fluxKustomization("edge", { path: "./app", targetNamespace: "net", patches: [{ patch: toPort(82) }] });
    const { manifests } = read(repository({ "flux.yaml": flux, "app/edge.yaml": edge }));
    expect(manifests[1].object).toMatchObject({ metadata: { namespace: "net" }, spec: { listeners: [{ port: 82 }] } });
  });

  test("builds without a remote base, and without the patches for it", () => {
    const patches = [{ patch: yaml(plain("Deployment", "remote", {}, "apps/v1")) }, { patch: toPort(83) }];
    const { manifests, notes } = read(
      repository({
        "kustomization.yaml": { resources: ["https://git.example/a.yaml", "edge.yaml"], patches },
        "edge.yaml": edge,
      }),
    );
    expect(manifests).toMatchObject([{ object: { spec: { listeners: [{ port: 83 }] } } }]);
    expect(notes).toEqual([expect.stringContaining("nothing is fetched")]);
  });

  test("runs a built-in transformer, and no exec function", () => {
    const prefix = {
      apiVersion: "builtin",
      kind: "PrefixTransformer",
      metadata: { name: "a" },
      prefix: "a-",
      fieldSpecs: [{ path: "metadata/name" }],
    };
    const annotations = { "config.kubernetes.io/function": yaml({ exec: { path: "./run.sh" } }) };
    const root = repository({
      "kustomization.yaml": { resources: ["edge.yaml"], generators: ["exec.yaml"], transformers: ["prefix.yaml"] },
      "exec.yaml": { apiVersion: "example.com/v1", kind: "Exec", metadata: { name: "a", annotations } },
      "prefix.yaml": prefix,
      "edge.yaml": edge,
    });
    repository({ "run.sh": `#!/bin/sh\ntouch ${root}/ran\n` }, root);
    chmodSync(join(root, "run.sh"), 0o755);
    expect(read(root)).toMatchObject({
      found: ["Gateway default/a-edge edge.yaml:1"],
      notes: [expect.stringContaining("the plugin Exec")],
    });
    expect(existsSync(join(root, "ran"))).toBe(false);
  });

  test("reads no file outside the repository, and gives its own reason for a failure", () => {
    const root = repository({ ".git/HEAD": "", "edge.yaml": edge });
    const reading = (spec) => () =>
      read(repository({ "kustomization.yaml": { resources: ["edge.yaml"], ...spec } }, root));
    expect(reading({ configMapGenerator: [{ name: "a", files: [relative(root, file("secret"))] }] })).toThrow(
      "is not in the repository",
    );
    expect(reading({ patches: [{ patch: yaml(web) }] })).toThrow(
      /kustomization.yaml: \w+ could not build it.*HTTPRoute/,
    );
  });
});

const chart = {
  "chart/Chart.yaml": { apiVersion: "v2", name: "edge", version: "1.0.0" },
  "chart/values.yaml": { port: 80 },
  "chart/templates/gateway.yaml": `{{- if .Values.port }}\n${yaml(edge).replace("name: edge", "name: {{ .Release.Name }}").replace("80", "{{ .Values.port }}")}{{- end }}\n`,
};

describe("helm", () => {
  test("renders a chart with the given values, release and namespace, and finds lines in its templates", () => {
    const { found, manifests } = read(repository(chart), {
      values: [file("port: 81")],
      helmRelease: "prod",
      namespace: "net",
    });
    expect(found).toEqual(["Gateway net/prod chart/templates/gateway.yaml:3"]);
    expect([manifests[0].object.spec.listeners[0].port, manifests[0].lineOf("spec.listeners[0].port")]).toEqual([
      81, 10,
    ]);
  });

  test("renders a chart of the repository as its HelmRelease does", () => {
    const spec = {
      chart: { spec: { chart: "./chart", sourceRef: { kind: "GitRepository" } } },
      targetNamespace: "net",
      values: { port: 82 },
    };
    const { manifests } = read(repository({ ...chart, "release.yaml": helmRelease("a", spec) }));
    expect(manifests.slice(1)).toMatchObject([
      { object: { metadata: { namespace: "net", name: "net-a" }, spec: { listeners: [{ port: 82 }] } } },
    ]);
  });

  test("gives a HelmRelease the values of a ConfigMap that is deployed after it, and names those that it lacks", () => {
    const spec = {
      chart: { spec: { chart: "./chart", sourceRef: { kind: "GitRepository" }, valuesFiles: ["gone.yaml"] } },
      valuesFrom: [
        { kind: "ConfigMap", name: "values" },
        { kind: "Secret", name: "private" },
      ],
    };
    const { manifests, notes } = read(
      repository({
        ...chart,
        "a.yaml": helmRelease("a", spec),
        "b.yaml": fluxKustomization("b", { path: "later" }),
        "later/values.yaml": { ...plain("ConfigMap", "values", undefined, "v1"), data: { "values.yaml": "port: 83" } },
      }),
    );
    expect(manifests.at(-1).object.spec.listeners).toMatchObject([{ port: 83 }]);
    expect(notes).toEqual([expect.stringMatching(/rendered without.*gone.yaml in.*Secret private in/)]);
  });

  test("renders an Application with its values files and parameters, which are read as helm --set reads them", async () => {
    const settings = {
      "a.b[1].c": "007",
      "a.d\\.e": "TRUE",
      "a.f": "{1,x}",
      "a.g": "1.5",
      "a.h": "-3",
      "a.i": "x\\,y",
    };
    const parameters = Object.entries(settings).map(([name, value]) => ({ name, value }));
    const source = { path: "chart", helm: { valueFiles: ["$values/prod.yml"], parameters } };
    const root = repository({
      "chart/Chart.yaml": chart["chart/Chart.yaml"],
      "chart/templates/a.yaml": `${yaml(plain("ConfigMap", "a", undefined, "v1"))}data:\n  a: {{ toJson .Values.a | quote }}\n`,
      "prod.yml": { a: { b: [1], z: 1 } },
      "app.yaml": plain("Application", "a", { sources: [source] }, "argoproj.io/v1alpha1"),
    });
    const flags = parameters.flatMap(({ name, value }) => ["--set", `${name}=${value}`]);
    const { stdout } = await run([tool("helm"), "template", `${root}/chart`, "--values", `${root}/prod.yml`, ...flags]);
    expect(parse(stdout).data.a).toContain('"z":1');
    expect(read(root).manifests.at(-1).object.data).toEqual(parse(stdout).data);
  });

  test("takes a dependency from the repository, and names one that is not at hand", () => {
    const dependencies = [
      { name: "edge", version: "1.0.0", repository: "file://../chart" },
      { name: "redis", version: "1.0.0", repository: "oci://charts.example" },
    ];
    expect(
      read(
        repository({ ...chart, "all/Chart.yaml": { apiVersion: "v2", name: "all", version: "1.0.0", dependencies } }),
      ),
    ).toMatchObject({
      found: ["Gateway default/all chart/templates/gateway.yaml:3"],
      notes: [expect.stringMatching(/helm dependency build.*redis/)],
    });
  });

  test("gives its reason for a failure, and sees no file outside the repository", () => {
    const root = repository({
      ...chart,
      ".git/HEAD": "",
      "chart/templates/a.yaml": '{{ fail (print "got [" (.Files.Get "link") "]") }}',
    });
    symlinkSync(file("secret"), join(root, "chart/link"));
    expect(() => read(root)).toThrow(/could not be rendered.*got \[\].*--values/);
  });
});

describe("git refs", () => {
  function checkout(files) {
    const root = repository(files);
    const git = (...args: string[]) =>
      execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: root });
    const commit = () => ["add -A", "commit -qm change"].forEach((line) => git(...line.split(" ")));
    git("init", "-q", "-b", "main");
    commit();
    const start = process.cwd();
    process.chdir(root);
    onTestFinished(() => process.chdir(start));
    return { root, git, commit };
  }

  const changes = (paths: string[], flags) =>
    readCommit(paths, flags).submissions.map(
      ({ object, file, deleted }) => `${deleted ? "-" : "+"}${keyOf(object)} ${file}`,
    );

  test("are compared with each other or with the working directory, in the given paths", () => {
    const { root, commit } = checkout({ "a b/é.yaml": [edge, web], "other/x.yaml": plain("HTTPRoute", "x") });
    repository({ "a b/é.yaml": { ...edge, spec: {} } }, root);
    rmSync("other", { recursive: true });
    const inPath = ["+Gateway default/edge a b/é.yaml", "-HTTPRoute default/web a b/é.yaml"];
    expect(changes(["a b"], { from: "main" })).toEqual(inPath);
    commit();
    expect(changes([], { from: "HEAD~1", to: "main" })).toEqual([...inPath, "-HTTPRoute default/x other/x.yaml"]);
    process.chdir("a b");
    expect(changes([], { from: "HEAD~1", to: "HEAD" })).toEqual(inPath.map((line) => line.replace("a b/", "")));
  });

  test("each have their own values, bases and links", () => {
    const { root, commit } = checkout({ ...chart, "prod.yaml": "port: 81", "base/web.yaml": web });
    mkdirSync("app");
    symlinkSync("../base/web.yaml", "app/web.yaml");
    commit();
    repository({ "prod.yaml": "port: 82", "base/web.yaml": { ...web, spec: { rules: [] } } }, root);
    commit();
    expect(changes(["chart", "app"], { from: "HEAD~1", to: "HEAD", values: ["prod.yaml"] })).toEqual([
      "+Gateway default/edge chart/templates/gateway.yaml",
      "+HTTPRoute default/web app/web.yaml",
    ]);
  });

  test("go without values that the change adds, and share those that neither has", () => {
    const { root, git } = checkout(chart);
    repository({ "prod.yaml": "port: 82" }, root);
    const flags = { from: "main", values: ["prod.yaml"] };
    expect(changes(["chart"], flags)).toEqual([]);
    git("add", "prod.yaml");
    expect(changes(["chart"], flags)).toEqual(["+Gateway default/edge chart/templates/gateway.yaml"]);
  });

  test("are like folders, which have their own values too", () => {
    checkout({ ...chart, "prod.yaml": "port: 82" });
    const since = (port: number) =>
      changes(["chart"], { from: repository({ ...chart, "prod.yaml": `port: ${port}` }), values: ["prod.yaml"] });
    expect([since(81), since(82)]).toEqual([["+Gateway default/edge chart/templates/gateway.yaml"], []]);
  });

  test("are never taken for an option, a command or a folder of the same name", () => {
    const { git } = checkout({ "edge.yaml": edge });
    for (const from of ["--output=ran", "$(touch ran)", "main; touch ran"])
      expect(() => changes([], { from })).toThrow("neither a folder nor a git ref");
    git("branch", "a;touch${IFS}ran");
    expect([changes([], { from: "a;touch${IFS}ran" }), existsSync("ran")]).toEqual([[], false]);
    mkdirSync("main");
    expect(() => changes([], { from: "main" })).toThrow("both a path and a git ref");
    expect(changes([], { from: "main^0" })).toEqual([]);
  });
});
