import type { ListenOptions } from "node:net";
import type { LogReader } from "./log.js";

/** The files that the twin finds in /certs, a folder that Envoy Gateway insists on. */
export type Files = Readonly<Record<string, string>>;

export const settingsFile = "envoy-gateway.yaml";

/** A Unix socket, or a port on loopback. */
export type Endpoint = Pick<ListenOptions, "path" | "host" | "port">;

export const grpcTarget = ({ path, host, port }: Endpoint): string => (path ? `unix:${path}` : `${host}:${port}`);

export interface Launch {
  readonly files: Files;
  readonly controllerNamespace: string;
  /** The ports at which the twin expects our servers. */
  readonly served: readonly number[];
  readonly onExit: (reason: string) => void;
}

/** Where the envoy-gateway process runs. */
export interface Host {
  /** Our end of a port on the twin's loopback. */
  endpoint(port: number): Endpoint;
  /** Has an Envoy Gateway with empty caches start on these files. The function returned ends it, if that is up to us. */
  launch(launch: Launch): Promise<() => Promise<void>>;
  readonly readLog?: LogReader;
  /** The version of the binary, where it can be read without running it. */
  readonly version?: () => Promise<string | undefined>;
  close(): Promise<void>;
}
