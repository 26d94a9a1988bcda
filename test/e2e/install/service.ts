import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { run, stoppable, succeeded } from "../stack/index.js";

interface Target {
  host: string;
  port: number;
}

/** Passes each connection on to where `pick` says, and resets it if that is nowhere. */
export async function forward(from: Target, pick: () => Target | undefined) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const target = pick();
    if (!target) return void client.resetAndDestroy();
    const upstream = connect({ ...target, noDelay: true });
    for (const [source, sink] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(source);
      source.on("error", () => sink.destroy()).on("close", () => sockets.delete(source));
      source.pipe(sink);
    }
  });
  await once(server.listen(from), "listening");
  stoppable(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
}

/** Stands in for kube-proxy: new connections to the cluster IP go to each endpoint in turn, and old ones stay where they are. */
export async function startService({ spec }) {
  const endpoints = new Set<Target>();
  let turn = 0;
  succeeded(await run(["ip", "address", "replace", `${spec.clusterIP}/32`, "dev", "lo"]));
  await forward({ host: spec.clusterIP, port: spec.ports[0].port }, () => [...endpoints][turn++ % endpoints.size]);
  return endpoints;
}
