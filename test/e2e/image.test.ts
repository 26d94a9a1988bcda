import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { exampleFolder, shell } from "./install/packaging.js";
import { inRoot } from "./install/pod.js";
import { badPolicy, goodPolicy } from "./install/release.js";
import { freePort, launch, projectRoot, request, run, scratchDirectory, stopAll, tool } from "./stack/index.js";
import { readIndex, versionsOf } from "./stack/tools.js";

afterAll(stopAll);

const linesOf = (file: string) =>
  readFileSync(join(projectRoot, file), "utf8")
    .split("\n")
    .filter((line) => line && !line.startsWith("#"));

/** .dockerignore leaves out everything but what it names. */
function buildContext() {
  const [everything, ...exceptions] = linesOf(".dockerignore");
  expect(everything).toBe("*");
  const context = scratchDirectory("context");
  for (const entry of exceptions.map((line) => line.slice(1)))
    cpSync(join(projectRoot, entry), join(context, entry), { recursive: true });
  return context;
}

/** What the official images hold, and what the archive of Helm does. */
function fillBase(root: string, base: string) {
  const program = { gateway: "envoy-gateway", envoy: "envoy", kubectl: "kubectl" }[/(\w+):[^:]+$/.exec(base)[1]];
  for (const folder of ["etc", "usr/local/bin"]) mkdirSync(join(root, folder), { recursive: true });
  if (program) symlinkSync(tool(program), join(root, "usr/local/bin", program));
}

/** Follows the Dockerfile with a folder for each stage, and this machine's Node, git and programs in place of downloads. */
async function build(context: string) {
  const stages = new Map();
  let image;
  const here = () => join(image.root, image.workdir);
  const instructions = {
    FROM(_text, words) {
      image = { root: scratchDirectory("stage"), workdir: "/", variables: [], entrypoint: [], user: "" };
      stages.set(words[2] ?? "default", image);
      fillBase(image.root, words[0]);
    },
    WORKDIR: (text) => mkdirSync(join(image.root, (image.workdir = text)), { recursive: true }),
    COPY(_text, words) {
      const from = words[0].startsWith("--from=") ? stages.get(words.shift().slice(7)).root : context;
      const target = words.pop();
      for (const source of words) {
        const to = join(here(), target, target.endsWith("/") ? basename(source) : "");
        cpSync(join(from, source), to, { recursive: true, verbatimSymlinks: true });
      }
    },
    ADD: (_text, [, target]) =>
      shell(
        here(),
        'mkdir linux-amd64 && ln -s "$1" linux-amd64/helm && tar -czf ".$2" linux-amd64',
        tool("helm"),
        target,
      ),
    RUN: (text) => text.startsWith("apt-get") || shell(here(), `TARGETARCH=amd64; ${text}`),
    ENV: (_text, words) => image.variables.push(...words),
    USER: (text) => (image.user = text),
    ENTRYPOINT: (text) => (image.entrypoint = JSON.parse(text)),
    ARG() {},
    EXPOSE() {},
    CMD() {},
  };
  for (const line of linesOf("Dockerfile")) {
    const [instruction, ...words] = line.split(" ");
    await instructions[instruction](words.join(" "), words);
  }
  expect(stages.get("default")).toBe(image);
  return stages;
}

let stages;
beforeAll(async () => void (stages = await build(buildContext())), 600_000);

test("the default target serves from a read-only root", async () => {
  const { root, variables, entrypoint, user } = stages.get("default");
  expect(user).toBe("65532:65532");
  for (const unwanted of ["node_modules/typescript", "src/cli/main.ts"])
    expect(existsSync(join(root, "app", unwanted))).toBe(false);

  const [port, certs] = [await freePort(), scratchDirectory("certs")];
  const mounts = [
    `${root}/app:/app:ro`,
    `${process.execPath}:/opt/node:ro`,
    `${exampleFolder()}:/in:ro`,
    `${certs}:/certs:rw`,
  ];
  const args = ["serve", `--port=${port}`, "--cert-dir=/certs", "--config-dump=/in/dump.json"];
  const server = launch("image", inRoot(mounts, ["PATH=/opt", ...variables], [...entrypoint, ...args]));
  const call = (path: string, options = {}) =>
    request(`https://localhost:${port}${path}`, { ca: readFileSync(join(certs, "ca.crt")), family: 4, ...options });
  await server.until(async () => (await call("/readyz")).status === 200);

  async function isAllowed(object) {
    const review = {
      apiVersion: "admission.k8s.io/v1",
      kind: "AdmissionReview",
      request: { uid: "1", operation: "CREATE", object },
    };
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(review) };
    return JSON.parse((await call("/validate?timeout=30s", post)).body).response.allowed;
  }
  expect([await isAllowed(badPolicy("bad")), await isAllowed(goodPolicy("good"))]).toEqual([false, true]);
  expect(await server.kill("SIGTERM")).toBe(0);
});

describe("the target ci", () => {
  let repo;

  /** With no capability, and in a chroot, where the kernel refuses user namespaces as a container's seccomp profile does. */
  function inContainer(command: string[], more: string[] = []) {
    const { root, variables } = stages.get("ci");
    const programs = readdirSync(join(root, "usr/local/bin")).filter((name) => name !== "patchwarden");
    const mounts = [
      ...[
        `${root}/app:/app:ro`,
        `${root}/usr/local/bin/.:/image/bin:ro`,
        `${process.execPath}:/opt/node:ro`,
        `${repo}:/repo:ro`,
      ],
      ...programs.map((name) => `${readlinkSync(join(root, "usr/local/bin", name))}:/opt/${name}:ro`),
      ...[`${root}/certs:/certs:rw`, `${root}/var:/var:rw`, `${scratchDirectory("tmp")}:/tmp:rw`],
    ];
    return inRoot(mounts, ["--chdir=/repo", "PATH=/opt:/image/bin:/usr/bin:/bin", ...variables, ...more], command);
  }

  beforeAll(async () => {
    repo = scratchDirectory("repo");
    cpSync(join(projectRoot, "docs/example/gateway.yaml"), join(repo, "gateway.yaml"));
    await shell(
      repo,
      "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start",
    );
    cpSync(join(projectRoot, "docs/example/denied.yaml"), join(repo, "a policy.yaml"));
  });

  test("has the versions of the assumed release", () => {
    const { gateway, envoy } = versionsOf(readIndex().assumed);
    expect(linesOf("Dockerfile").slice(0, 2)).toEqual([`ARG ENVOY_GATEWAY=${gateway}`, `ARG ENVOY=v${envoy}`]);
  });

  test("never falls back on the container by itself", async () => {
    const { code, stderr } = await run(inContainer(["patchwarden", "check", "."], ["PATCHWARDEN_CONFINEMENT="]));
    expect([code, stderr]).toEqual([2, expect.stringContaining("use the image for CI")]);
  });

  test("runs the pre-commit hook with the twin on its PATH, and leaves no key behind", async () => {
    const [{ entry }] = parse(readFileSync(join(projectRoot, ".pre-commit-hooks.yaml"), "utf8"));
    const { code, stdout, stderr } = await run(inContainer(entry.split(" ")));
    expect([code, stdout], stderr).toEqual([1, expect.stringMatching(/PW20\d/)]);
    expect(readdirSync(join(stages.get("ci").root, "certs"))).toEqual([]);
  });

  test("sends a test's requests through Envoy, beside the twin", async () => {
    const requests = [{ url: "http://shop.example.com/", expect: { status: 200, backend: "shop/store" } }];
    const suite = { version: 1, resources: ["gateway.yaml"], cases: [{ name: "served", requests }] };
    writeFileSync(join(repo, ".served.test.json"), JSON.stringify(suite));
    const { code, stdout, stderr } = await run(inContainer(["patchwarden", "test", ".served.test.json"]));
    expect([code, stderr], stdout).toEqual([0, expect.stringContaining("/opt/envoy-gateway and /opt/envoy")]);
  });

  test("is what the Action runs, with its inputs as text", async () => {
    const folder = scratchDirectory("runner");
    const quoted = inContainer([]).map((word) => `'${word}'`);
    const docker = `#!/bin/sh\nwhile [ "$1" != patchwarden ]; do shift; done\nexec ${quoted.join(" ")} "$@"\n`;
    writeFileSync(join(folder, "docker"), docker, { mode: 0o755 });
    const { inputs, runs } = parse(readFileSync(join(projectRoot, "action.yml"), "utf8"));
    const given = {
      from: "HEAD",
      image: "ci",
      sarif: join(folder, "sarif"),
      paths: "gateway.yaml\r\na policy.yaml\n",
      args: `--as=$(touch ${folder}/ran)`,
    };
    const variables = Object.entries<string>(runs.steps[0].env).map(([variable, expression]) => {
      const name = /^\$\{\{ inputs\.(\S+) \}\}$/.exec(expression)[1];
      return [variable, given[name] ?? inputs[name].default ?? ""];
    });
    const env = {
      ...Object.fromEntries(variables),
      ...{
        PATH: `${folder}:${process.env.PATH}`,
        RUNNER_TEMP: folder,
        GITHUB_ACTION_PATH: projectRoot,
        GITHUB_WORKSPACE: repo,
      },
      ...{ GITHUB_STEP_SUMMARY: join(folder, "summary"), GITHUB_OUTPUT: join(folder, "output") },
    };
    const { code, stderr } = await run(["bash", "-ec", runs.steps[0].run], { env });
    expect([code, runs.steps[0].run.includes("${{"), existsSync(join(folder, "ran"))], stderr).toEqual([
      1,
      false,
      false,
    ]);
    expect(readFileSync(join(folder, "summary"), "utf8")).toMatch(/PW20\d/);
    expect(JSON.parse(readFileSync(join(folder, "sarif"), "utf8")).runs[0].results[0].ruleId).toMatch(/PW20\d/);
  });

  test.each([
    ["ch", "check"],
    ["check --offl", "--offline"],
    ["check -o s", "sarif"],
    ["explain PW205", "PW205"],
    ["check gate", ""],
  ])("completes `%s` in bash", async (typed, offered) => {
    const script = `eval "$(patchwarden completion bash)"; COMP_WORDS=(patchwarden $0); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
      _patchwarden; echo "\${COMPREPLY[*]}"`;
    expect((await run(inContainer(["bash", "-c", script, typed]))).stdout.trim()).toBe(offered);
  });
});
