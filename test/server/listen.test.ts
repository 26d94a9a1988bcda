import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { Agent, request as httpsRequest } from "node:https";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect } from "node:tls";
import forge from "node-forge";
import supertest from "supertest";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folderCertificates } from "../../src/server/certificates/folder.js";
import { day, issueAuthority, issueLeaf } from "../../src/server/certificates/issue.js";
import { defaultLimits } from "../../src/server/limits.js";
import { admissionReview, clean, gate, harness, scratchFolder, serveTls, silent } from "./harness.js";

const validity = { now: Date.now(), lifetimeMs: day };
const head = (headers) => `POST /validate HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n${headers}\r\n\r\n`;

/** It borrows the CA's key pair, which spares making one. */
function clientCertificate({ cert, key }, commonName) {
  const certificate = forge.pki.certificateFromPem(cert);
  certificate.setSubject([{ name: "commonName", value: commonName }]);
  certificate.setExtensions([{ name: "extKeyUsage", clientAuth: true }]);
  certificate.sign(forge.pki.privateKeyFromPem(key), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate), key };
}

async function rawConnection({ port, ca }) {
  const socket = connect({ host: "127.0.0.1", port, ca });
  onTestFinished(() => void socket.destroy());
  await once(socket, "secureConnect");
  return socket;
}

describe("certificates in a folder", () => {
  test("an empty folder gets a private key and a certificate for loopback, which a restart keeps", async () => {
    const server = await serveTls(harness().app, { folder: join(scratchFolder(), "new") });
    const { folder, port, ca } = server;
    const named = connect({ host: "127.0.0.1", port, ca, servername: "localhost" });
    await once(named, "secureConnect");
    named.destroy();
    await supertest(server.url).get("/healthz").ca(ca).expect(200);
    expect(statSync(join(folder, "tls.key")).mode & 0o777).toBe(0o600);
    const cert = readFileSync(join(folder, "tls.crt"), "utf8");
    const again = await folderCertificates({ folder, log: silent });
    again.close();
    expect(again.current().cert).toBe(cert);
  });

  test("a folder with only some of the files is an error, and is left as it was", async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "tls.key"), "mine");
    await expect(folderCertificates({ folder, log: silent })).rejects.toThrow(/tls\.crt.*Fix: put a matching/);
    expect(readFileSync(join(folder, "tls.key"), "utf8")).toBe("mine");
  });

  test("a replaced pair is served without a restart, but half of one is not", async () => {
    const warn = vi.fn();
    const { folder, url, ca } = await serveTls(harness().app, { log: { warn, info() {} } });
    const authority = await issueAuthority(validity);
    const leaf = await issueLeaf(authority, ["127.0.0.1"], validity);
    writeFileSync(join(folder, "tls.crt"), leaf.cert);
    await vi.waitFor(() => expect(warn).toHaveBeenCalled(), 30_000);
    await supertest(url).get("/healthz").ca(ca).expect(200);
    writeFileSync(join(folder, "tls.key"), leaf.key);
    await vi.waitFor(() => supertest(url).get("/healthz").ca(authority.cert).expect(200), 30_000);
  });
});

describe("slow and endless clients", () => {
  test("are cut off at each stage", async () => {
    const { app } = harness();
    const server = await serveTls(app, { arrivalMs: 1500 });
    const mute = connectTcp(server.port, "127.0.0.1").resume();
    const [headers, body] = await Promise.all([rawConnection(server), rawConnection(server)]);
    headers.write("POST /validate HTTP/1.1\r\n");
    body.write(`${head("content-length: 100")}{`);
    const replies = await Promise.all([text(headers), text(body), once(mute, "close")]);
    expect(replies.slice(0, 2)).toEqual([expect.stringContaining(" 408 "), expect.stringContaining(" 408 ")]);
  });

  test("an announced size past the limit is refused before the body comes", async () => {
    const socket = await rawConnection(await serveTls(harness().app));
    socket.write(head("content-length: 1000000000000"));
    expect(String(await once(socket, "data"))).toContain(" 413 ");
  });

  test("a chunked body is refused as soon as it passes the limit", async () => {
    const { app } = harness({ limits: { ...defaultLimits, bodyBytes: 1000 } });
    const socket = await rawConnection(await serveTls(app));
    socket.write(`${head("transfer-encoding: chunked")}800\r\n${" ".repeat(2048)}\r\n`);
    expect(String(await once(socket, "data"))).toContain(" 413 ");
  });

  test("large bodies that never arrive hold up neither small reviews nor probes, and free their room", async () => {
    const { app } = harness({ limits: { ...defaultLimits, arrivingBytes: 150_000 } });
    const server = await serveTls(app, { arrivalMs: 60_000 });
    const post = (padding) =>
      supertest(server.url)
        .post("/validate")
        .ca(server.ca)
        .send({ ...admissionReview(), padding });
    const socket = await rawConnection(server);
    socket.write(head("content-length: 100000\r\nexpect: 100-continue"));
    await once(socket, "data");
    await post("x".repeat(70_000)).expect(429);
    await post("").expect(200);
    await supertest(server.url).get("/readyz").ca(server.ca).expect(200);
    socket.destroy();
    await vi.waitFor(() => post("x".repeat(70_000)).expect(200), 30_000);
  });
});

test("with a client CA, reviews need a certificate of an allowed name and probes need none", async () => {
  const [authority, stranger] = await Promise.all([issueAuthority(validity), issueAuthority(validity)]);
  const post = async (clientNames, client?) => {
    const { url, ca } = await serveTls(harness({ clientNames }).app, { clientCa: authority.cert });
    await supertest(url).get("/readyz").ca(ca).expect(200);
    const request = supertest(url).post("/validate").ca(ca);
    return (await (client ? request.cert(client.cert).key(client.key) : request).send(admissionReview())).status;
  };
  const client = clientCertificate(authority, "kube-apiserver");
  expect(await post([], client)).toBe(200);
  expect(await post(["kube-apiserver"], client)).toBe(200);
  expect(await post(["someone-else"], client)).toBe(403);
  expect(await post([], clientCertificate(stranger, "kube-apiserver"))).toBe(401);
  expect(await post([])).toBe(401);
});

test("connections outlast the API server's 90 s, and shutdown finishes what is in flight", async () => {
  const [started, finish] = [gate(), gate()];
  const { app } = harness({ validate: () => (started.open(), finish.opened.then(() => clean)) });
  const { url, ca, listener } = await serveTls(app);
  const agent = new Agent({ ca, keepAlive: true });
  const send = async (path, body?) => {
    const options = { agent, method: body ? "POST" : "GET", headers: { "content-type": "application/json" } };
    const [response] = await once(httpsRequest(url + path, options).end(JSON.stringify(body)), "response");
    return { headers: response.headers, body: await text(response) };
  };
  expect((await send("/healthz")).headers["keep-alive"]).toBe("timeout=120");

  const inFlight = send("/validate?timeout=30s", admissionReview());
  await started.opened;
  listener.drain();
  expect((await send("/healthz")).headers.connection).toBe("close");
  const closed = listener.close();
  await expect(send("/healthz")).rejects.toThrow("ECONNREFUSED");
  finish.open();
  expect(JSON.parse((await inFlight).body).response.allowed).toBe(true);
  await closed;
});
