import { once } from "node:events";
import { createServer, get } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ports } from "../../src/adapters/twin/addresses.js";
import { Connection } from "../../src/adapters/twin/connection.js";
import { scratchFolder } from "../server/harness.js";
import { controller } from "./objects.js";

const undecodable = () =>
  JSON.stringify({
    ts: new Date().toISOString(),
    error: "failed to list *v1alpha1.ClientTrafficPolicy: json: cannot unmarshal number -1",
  });

/** A twin that opens a watch and drops it. Only one that is alive answers on its admin port. */
async function droppedWatch({ isAlive }) {
  const folder = scratchFolder();
  const endpoint = (port: number) => ({ path: join(folder, String(port)) });
  if (isAlive) {
    const admin = createServer((_request, response) => response.end("{}")).listen(endpoint(ports.admin));
    onTestFinished(() => void admin.close());
  }
  const readLog = vi.fn(async () => [undecodable()]);
  const connection = new Connection(
    { endpoint, readLog, launch: async () => async () => undefined },
    controller,
    false,
  );
  onTestFinished(() => connection.close());
  await connection.open();
  const path = `/${connection.name}/api/v1/services?watch=true&sendInitialEvents=true`;
  const [response] = await once(get({ socketPath: endpoint(ports.facade).path, path }), "response");
  response.destroy();
  await once(connection.signal, "abort");
  return { reason: await connection.decodeError, readLog };
}

test("a twin that drops a watch and lives on is asked why", async () => {
  const { reason } = await droppedWatch({ isAlive: true });
  expect(reason).toMatch(/kind ClientTrafficPolicy.*cannot unmarshal number -1/);
});

test("one that has exited is not waited for, so its next files are written before it is restarted", async () => {
  const { reason, readLog } = await droppedWatch({ isAlive: false });
  expect(reason).toBeUndefined();
  expect(readLog).not.toHaveBeenCalled();
});
