import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { Registry } from "prom-client";
import supertest from "supertest";
import { onTestFinished } from "vitest";
import { createApp } from "../../src/server/app.js";
import { folderCertificates } from "../../src/server/certificates/folder.js";
import { listen } from "../../src/server/listen.js";

export const silent = pino({ level: "silent" });
export const clean = { allowed: true, findings: [], drains: [] };

export const policy = (namespace = "shop", spec = {}) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name: "buffers", namespace },
  spec,
});

export const admissionReview = (request = {}) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: {
    uid: "7f0b",
    operation: "CREATE",
    userInfo: { username: "ada", groups: ["dev"] },
    object: policy(),
    oldObject: null,
    ...request,
  },
});

/** The app around stand-ins for the engine, with what it logged and what it reported as admitted. */
export function harness(options = {}) {
  const lines = [];
  const admitted = [];
  const app = createApp({
    validate: async () => clean,
    mutate: async ({ change }) => ({ object: change.after, findings: [] }),
    admitted: (change) => admitted.push(change),
    notReady: () => undefined,
    log: pino({}, { write: (line) => lines.push(JSON.parse(line)) }),
    registry: new Registry(),
    ...options,
  });
  const post = (path, request = {}) => supertest(app).post(path).send(admissionReview(request));
  const answer = async (path, request = {}) => (await post(path, request).expect(200)).body.response;
  return { app, http: supertest(app), post, answer, lines, admitted };
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "patchwarden-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

let issued;

/** Every such folder gets the same files, since making keys is slow. */
async function certificateFolder() {
  const folder = scratchFolder();
  if (!issued) {
    (await folderCertificates({ folder, log: silent })).close();
    issued = readdirSync(folder).map((file) => [file, readFileSync(join(folder, file))]);
  }
  for (const [file, content] of issued) writeFileSync(join(folder, file), content);
  return folder;
}

/** Serves `app` over TLS on loopback until the test ends. */
export async function serveTls(app, { folder = undefined, log = silent, ...options } = {}) {
  folder ??= await certificateFolder();
  const certificates = await folderCertificates({ folder, log, intervalMs: 20 });
  const listener = await listen(app, { host: "127.0.0.1", port: 0, certificates, log, ...options });
  onTestFinished(() => {
    certificates.close();
    return listener.close();
  });
  const { port } = listener.address;
  return { folder, listener, port, url: `https://127.0.0.1:${port}`, ca: readFileSync(join(folder, "ca.crt"), "utf8") };
}

/** A promise with its resolver. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
