import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { KubeApi } from "../../src/adapters/cluster/api.js";
import { loadKubeConfig } from "../../src/adapters/cluster/kubeconfig.js";
import { proxyFor } from "../../src/adapters/cluster/proxy.js";
import { kubeconfigFor, scratchFile, serve } from "./fake-api.js";

afterEach(() => vi.unstubAllEnvs());

/** Every file calls its user `admin`, as kubeadm's do. */
const fileFor = (name, user = { token: name }, server = `https://${name}.example`) =>
  scratchFile(
    JSON.stringify({
      clusters: [{ name, cluster: { server } }],
      users: [{ name: "admin", user }],
      contexts: [{ name, context: { cluster: name, user: "admin" } }],
      "current-context": name,
    }),
  );

async function headersOf(config) {
  const options = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers;
}

describe("of the files in $KUBECONFIG", () => {
  const load = (files, context?) => (
    vi.stubEnv("KUBECONFIG", files.join(delimiter)),
    loadKubeConfig(undefined, context)
  );

  test("the first gives the current context, and a name that is repeated", async () => {
    const config = load([fileFor("staging"), fileFor("prod")]);
    expect(new KubeApi(config).destination).toBe('the context "staging", at https://staging.example');
    expect(await headersOf(config)).toEqual({ Authorization: "Bearer staging" });
  });

  test("one may only choose the context, and others may be missing or empty", () => {
    const files = ["/no/such/file", "", scratchFile(""), scratchFile("current-context: prod")];
    const config = load([...files, fileFor("staging"), fileFor("prod")]);
    expect(config.getCurrentCluster().server).toBe("https://prod.example");
  });

  test("a later one's context can be asked for", () => {
    expect(load([fileFor("staging"), fileFor("prod")], "prod").getCurrentCluster().server).toBe("https://prod.example");
  });
});

// In a pod there is always one: its service account.
test.skipIf(existsSync("/var/run/secrets/kubernetes.io"))("a kubeconfig is never guessed", () => {
  vi.stubEnv("KUBECONFIG", "").stubEnv("HOME", dirname(scratchFile("")));
  expect(() => loadKubeConfig()).toThrow(
    /^there is no kubeconfig .* pass --offline, --config-dump, --base or --resources$/,
  );
});

test.each([
  ["- a list", /: it is not a kubeconfig$/],
  ["kind: Config", /has no current context$/],
  ["users:\n- token: hunter2\n  {", /^cannot read the kubeconfig [^\n]*$/],
])("%j is refused in one line", (content, message) => {
  expect(() => loadKubeConfig(scratchFile(content))).toThrow(message);
});

test("the context that is asked for must exist", () => {
  expect(() => loadKubeConfig(kubeconfigFor("http://127.0.0.1:1"), "prod")).toThrow(
    'no cluster for the context "prod"',
  );
});

test("a token file is found beside the kubeconfig, and read again when it is rotated", async () => {
  const file = fileFor("prod", { tokenFile: "token" });
  const config = loadKubeConfig(file);
  for (const token of ["first", "second"]) {
    writeFileSync(join(dirname(file), "token"), `${token}\n`);
    expect(await headersOf(config)).toEqual({ Authorization: `Bearer ${token}` });
  }
});

test("an impersonated user keeps their groups", async () => {
  const config = loadKubeConfig(fileFor("prod", { as: "ada", "as-groups": ["dev", "ops"] }));
  expect(await headersOf(config)).toEqual({ "Impersonate-User": "ada", "Impersonate-Group": ["dev", "ops"] });
});

describe("a credential plugin", () => {
  /** A client whose plugin notes each of its runs, and then runs `script`. */
  async function withPlugin(script: string, more = {}) {
    const server = await serve(({ headers }, response) => response.end(JSON.stringify({ by: headers.authorization })));
    const runs = scratchFile("");
    const exec = {
      apiVersion: "client.authentication.k8s.io/v1",
      command: process.execPath,
      args: ["-e", `fs.appendFileSync(process.env.RUNS, process.env.KUBERNETES_EXEC_INFO + "\\n"); ${script}`],
      env: [{ name: "RUNS", value: runs }],
      interactiveMode: "Never",
      ...more,
    };
    const api = new KubeApi(loadKubeConfig(fileFor("prod", { exec }, server.url)));
    const infos = () => readFileSync(runs, "utf8").split("\n").slice(0, -1);
    return { call: () => api.call("GET", "/"), infos, server };
  }
  const printing = (status) => `console.log(${JSON.stringify(JSON.stringify({ status }))})`;

  test("runs once for all requests, and is told of the cluster", async () => {
    const { call, infos, server } = await withPlugin(printing({ token: "fresh" }), { provideClusterInfo: true });
    await Promise.all(Array.from({ length: 10 }, call));
    expect(await call()).toEqual({ by: "Bearer fresh" });
    expect(infos().map((info) => JSON.parse(info))).toMatchObject([
      { kind: "ExecCredential", spec: { interactive: false, cluster: { server: server.url } } },
    ]);
  });

  test("runs again once its credential has expired", async () => {
    const { call, infos } = await withPlugin(printing({ token: "old", expirationTimestamp: "2020-01-01T00:00:00Z" }));
    await call();
    await call();
    expect(infos()).toHaveLength(2);
  });

  test.each([
    ["process.exit(3)", {}, /failed: it ended with exit code 3$/],
    ["console.log('hunter2')", {}, /failed: it printed no ExecCredential with a token or a certificate$/],
    ["", { command: "no-such-plugin", installHint: "Install it" }, /no-such-plugin failed: .*ENOENT\. Install it$/],
  ])("that fails is named: %s %j", async (script, more, message) => {
    await expect((await withPlugin(script, more)).call()).rejects.toThrow(message);
  });
});

test.each([
  ["https://api.example", "", true],
  ["https://127.0.0.1:6443", "", false],
  ["https://[::1]:6443", "", false],
  ["http://api.example", "", false],
  ["https://api.example", "other, example", false],
  ["https://example", ".example", true],
  ["https://myexample", "example", true],
  ["https://api.example:6443", "api.example:443", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://api.example", "*", false],
])("%s with NO_PROXY=%j goes through $HTTPS_PROXY: %s", (server, exempt, isProxied) => {
  const proxy = proxyFor(server, { HTTPS_PROXY: "proxy.example:3128", no_proxy: exempt });
  expect(proxy).toBe(isProxied ? "http://proxy.example:3128" : undefined);
});
