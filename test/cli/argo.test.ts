import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { readRepository } from "../../src/adapters/files/repository/index.js";
import { readCommit } from "../../src/app/commit.js";
import { readFileObjects } from "../../src/app/file-objects.js";
import { plain, repository } from "../support/repository.js";

const application = (...sources) => plain("Application", "app", { sources }, "argoproj.io/v1alpha1");
const route = (name: string) => plain("HTTPRoute", name);
const app = {
  "app/a.yaml": route("a"),
  "app/b.yml": route("b"),
  "app/c.json": JSON.stringify(route("c")),
  "app/drafts/d.yaml": route("d"),
};

function read(files, root = repository(files)) {
  const { manifests, notes } = readRepository([root]);
  const routes = manifests.filter(({ object }) => object.kind === "HTTPRoute");
  return {
    routes: routes.map(({ object }) => object.metadata.name).join(""),
    notes: notes.map((note) => note.replaceAll(`${root}/`, "")),
  };
}

test.each([
  [undefined, "abc"],
  [{ recurse: true }, "abcd"],
  [{ recurse: true, exclude: "drafts/*" }, "abc"],
  [{ recurse: true, include: "*.yaml" }, "ad"],
  [{ recurse: true, include: "{*.yml,*.yaml}", exclude: "a.yaml" }, "bd"],
])("a folder is read by the directory options %j", (directory, routes) =>
  expect(read({ ...app, "argo.yaml": application({ path: "app", directory }) }).routes).toBe(routes),
);

test("the folder's own files override the source, and what is left out is named", () => {
  const overrides = {
    "app/.argocd-source.yaml": { directory: { recurse: true, exclude: "a.yaml" } },
    "app/.argocd-source-app.yaml": { directory: { exclude: "b.yml" } },
    "app/.argocd-source-other.yaml": { directory: { exclude: "*" } },
  };
  expect(read({ ...app, ...overrides, "argo.yaml": application({ path: "app" }) })).toEqual({
    routes: "acd",
    notes: ["Skipped, as nothing that is deployed includes it: app/b.yml"],
  });
});

test.each([
  [application({ path: "app" }), "Skipped, as Jsonnet is not run: app/more.jsonnet"],
  [application({ path: "app", plugin: {} }), "no plugin is run: app in argo.yaml"],
  [application({ chart: "redis" }), "Charts from elsewhere are not rendered: redis"],
  [plain("ApplicationSet", "all", {}, "argoproj.io/v1alpha1"), "so give the folders that they deploy: argo.yaml"],
])("what cannot be rendered is named (%#)", (object, note) => {
  const { notes } = read({ "app/a.yaml": route("a"), "app/more.jsonnet": "{}", "argo.yaml": object });
  expect(notes).toEqual([expect.stringContaining(note)]);
});

test.each([
  ["git@example.com:fork/Platform.git", "a", ["Not followed, as they are in another repository: app in argo.yaml"]],
  ["https://example.com/mirror", "aa", []],
])(
  "in a checkout of %s, another repository's path is followed only if nothing tells them apart",
  (url, routes, notes) => {
    const sources = ["platform", "team"].map((name) => ({ repoURL: `https://example.com/org/${name}/`, path: "app" }));
    const root = repository({ "app/a.yaml": route("a"), "argo.yaml": sources.map((source) => application(source)) });
    execFileSync("sh", ["-c", 'git init -q . && git remote add origin "$0"', url], { cwd: root });
    vi.stubEnv("GIT_DIR", join(root, ".git"));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(read({}, root)).toEqual({ routes, notes });
  },
);

describe("Envoy Gateway's own Application", () => {
  const own = (targetRevision: string, valueFiles = ["$values/values/eg.yaml"]) => ({
    "argo/eg.yaml": application({ chart: "gateway-helm", targetRevision, helm: { valueFiles } }, { ref: "values" }),
  });
  const values = (enableEnvoyPatchPolicy: boolean) => ({
    "values/eg.yaml": { config: { envoyGateway: { extensionApis: { enableEnvoyPatchPolicy } } } },
  });

  function changed(next) {
    const old = { ...own("v1.9.0"), ...values(true), "argo/a.yaml": route("a"), ".git/HEAD": "" };
    const commit = readCommit(["argo"], { from: repository(old), to: repository({ ...old, ...next }) });
    return readFileObjects({}, { commit }, loadRelease().crds);
  }

  test("gives the settings of its values file", () =>
    expect(changed(values(false))).toMatchObject({
      settings: { areChanged: true, config: { extensionApis: { enableEnvoyPatchPolicy: false } } },
      notes: [],
    }));

  test("is said to have values that are not here", () =>
    expect(changed(own("v1.9.0", ["$values/gone.yaml"])).settings.note).toMatch(
      /assumed settings, as some values for .*eg.yaml/,
    ));

  test.each([
    [own("v1.10.0"), "from v1.9.0 to v1.10.0, which was not compared"],
    [{ "argo/eg.yaml": "" }, "takes Envoy Gateway itself out"],
  ])("is said to be upgraded or removed unchecked (%#)", (next, note) =>
    expect(changed(next).notes).toEqual([expect.stringContaining(note)]),
  );
});
