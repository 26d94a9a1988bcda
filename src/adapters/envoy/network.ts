import { spawn } from "node:child_process";
import type { Server, Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { toolPath } from "../confinement.js";
import { packageFile } from "../package.js";
import { SandboxError, type Enclosure } from "./sandbox.js";

export interface Target {
  readonly host: string;
  readonly port: number;
  readonly localAddress?: string;
}

/** Our way into an enclosure's network, which has only loopback. */
export interface Network {
  /** It accepts Envoy's connections to `port` of any address in 127.0.0.0/8. */
  readonly server: Server;
  readonly port: number;
  connect(target: Target): Promise<Socket>;
  close(): Promise<void>;
}

const script = fileURLToPath(packageFile("src/adapters/envoy/data/network.js"));

/** A socket stays in the namespace that it was made in, so a helper in there makes them. Loopback gets `addresses` too. */
export async function enterNetwork({ pid }: Enclosure, addresses: readonly string[]): Promise<Network> {
  const into = ["--target", String(pid), "--user", "--net", "--preserve-credentials"];
  const [command, args] =
    pid === undefined ? [process.execPath, [script]] : ["nsenter", [...into, process.execPath, script]];
  const child = spawn(command, args, {
    env: { PATH: toolPath() },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let complaint = "";
  child.stderr?.on("data", (chunk: Buffer) => (complaint ||= chunk.toString()));
  child.on("error", (error) => (complaint ||= error.message));
  const waiting = new Map<number, (error: string | undefined, handle?: unknown) => void>();
  child.on("message", ({ id, error }: { id: number; error?: string }, handle) => waiting.get(id)?.(error, handle));
  let [lastId, isGone] = [0, false];
  const ended = new Promise((resolve) => child.on("close", resolve)).then(() => {
    isGone = true;
    for (const settle of waiting.values()) settle(complaint || "the helper ended");
  });

  const ask = <Handle>(order: string, options: object): Promise<Handle> =>
    new Promise((resolve, reject) => {
      if (isGone) return reject(new Error(complaint));
      const id = ++lastId;
      waiting.set(id, (error, handle) => {
        waiting.delete(id);
        if (handle) resolve(handle as Handle);
        else reject(new Error(error));
      });
      child.send({ id, order, options }, () => undefined);
    });
  const stop = (): Promise<void> => {
    child.kill("SIGKILL");
    return ended;
  };

  const server = await ask<Server>("listen", { addresses, isShared: pid === undefined }).catch(async (cause: Error) => {
    await stop();
    const reason = cause.message.trim().replaceAll("\n", ": ");
    throw new SandboxError(`Envoy's network could not be set up: ${reason}. It needs nsenter and ip`, { cause });
  });
  return {
    server,
    port: (server.address() as { port: number }).port,
    connect: (target) => ask<Socket>("connect", target),
    close() {
      server.close();
      return stop();
    },
  };
}
