import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { exampleFolder, shell } from "./install/packaging.js";
import { inRoot } from "./install/pod.js";
import { badPolicy, goodPolicy } from "./install/release.js";
import { freePort, launch, projectRoot, request, scratchDirectory, stopAll } from "./stack/index.js";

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

/** Follows the Dockerfile with a folder for each stage and this machine's Node in place of the base image. */
async function build(context: string) {
  const stages = new Map<string, string>();
  const image = { root: "", workdir: "/", variables: [], entrypoint: [], user: "" };
  const here = () => join(image.root, image.workdir);
  const instructions = {
    FROM: (_text, words) => stages.set(`--from=${words.at(-1)}`, (image.root = scratchDirectory("stage"))),
    WORKDIR: (text) => mkdirSync(join(image.root, (image.workdir = text)), { recursive: true }),
    COPY(_text, words) {
      const from = words[0].startsWith("--from=") ? stages.get(words.shift()) : context;
      const target = words.pop();
      for (const source of words) {
        const to = join(here(), target, target.endsWith("/") ? basename(source) : "");
        cpSync(join(from, source), to, { recursive: true, verbatimSymlinks: true });
      }
    },
    RUN: (text) => shell(here(), text),
    ENV: (text) => image.variables.push(text),
    USER: (text) => (image.user = text),
    ENTRYPOINT: (text) => (image.entrypoint = JSON.parse(text)),
    EXPOSE() {},
    CMD() {},
  };
  for (const line of linesOf("Dockerfile")) {
    const [instruction, ...words] = line.split(" ");
    await instructions[instruction](words.join(" "), words);
  }
  return image;
}

test("the Dockerfile's steps give an image that serves from a read-only root", { timeout: 600_000 }, async () => {
  const { root, variables, entrypoint, user } = await build(buildContext());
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
