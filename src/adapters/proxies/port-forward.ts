import { Duplex, PassThrough, Writable } from "node:stream";
import { PortForward, type KubeConfig } from "@kubernetes/client-node";
import { Unreadable } from "./admin.js";

export interface PodPort {
  readonly namespace: string;
  readonly name: string;
  readonly port: number;
}

/** A connection to a port on a pod's loopback, through the API server. It is usable at once, as a socket is. */
export function portForward(kubeConfig: KubeConfig, { namespace, name, port }: PodPort): Duplex {
  const [sent, received] = [new PassThrough(), new PassThrough()];
  const connection = Duplex.from({ writable: sent, readable: received });
  const errors = new Writable({
    write(message: Buffer, _encoding, done) {
      const cause = new Error(message.toString());
      if (message.length > 0) connection.destroy(new Unreadable("its admin port cannot be reached", { cause }));
      done();
    },
  });
  new PortForward(kubeConfig).portForward(namespace, name, [port], received, errors, sent).then(
    (socket) => {
      if (typeof socket === "function") return;
      socket.on("close", () => received.end());
      // The library writes whatever arrives, so a large dump would pile up here faster than it is parsed.
      socket.on("message", () => received.writableNeedDrain && socket.pause());
      received.on("drain", () => socket.resume());
      if (connection.destroyed) socket.terminate();
      else connection.on("close", () => socket.terminate());
    },
    ({ message }: { message: string }) => connection.destroy(forwardError(message)),
  );
  return connection;
}

/** The library passes on only the text of the WebSocket's error. */
function forwardError(message: string): Unreadable {
  const reason = message.endsWith(": 403") ? "patchwarden may not port-forward to it" : "the port-forward failed";
  return new Unreadable(reason, { cause: new Error(message) });
}
