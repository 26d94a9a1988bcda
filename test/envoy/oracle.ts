import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { resourceTypeUrl } from "../../src/xds/resource.js";
import { tool } from "../e2e/stack/tools.js";
import { bootstrap, clusters, extension, typeOf } from "./world.js";

type Watched = "Listener" | "RouteConfiguration" | "Cluster";

/**
 * A real Envoy that is handed listeners, route tables and clusters through watched files, and says whether it takes them.
 * It binds ports, so it runs only under test/e2e/isolated.
 */
export class Oracle {
  readonly #folder = mkdtempSync(join(tmpdir(), "patchwarden-oracle-"));
  readonly #echo = join(this.#folder, "echo");
  #envoy: ChildProcess | undefined;
  #onLine: (line: string) => void = () => {};
  #version = 0;

  /** Envoy's reason for refusing the last of these versions of a resource, or undefined if it took them all. */
  async refusal(...versions: object[]): Promise<string | undefined> {
    const type = typeOf(versions[0]);
    if (!this.#envoy) await this.#start();
    let reason;
    for (const resource of versions) {
      if (reason !== undefined) throw new Error(`Envoy refused an earlier version: ${reason}`);
      reason = await this.#offer(type, [resource]);
    }
    if (type !== "RouteConfiguration" && this.#envoy) await this.#offer(type, []);
    return reason;
  }

  async close(): Promise<void> {
    if (this.#envoy?.kill("SIGKILL")) await once(this.#envoy, "close");
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #source(type: string) {
    return { path_config_source: { path: join(this.#folder, `${type}.json`) } };
  }

  #write(type, resources): string {
    const { path } = this.#source(type).path_config_source;
    const version = `oracle-${++this.#version}-`;
    const typed = resources.map((resource) => ({ "@type": resourceTypeUrl(type), ...resource }));
    writeFileSync(`${path}.new`, JSON.stringify({ version_info: version, resources: typed }));
    renameSync(`${path}.new`, path);
    return version;
  }

  async #offer(type: Watched, resources: object[]): Promise<string | undefined> {
    const reason = await this.#answer(type, resources);
    return (await this.#workerCrash()) ?? reason;
  }

  /**
   * The worker builds its part of a config after the main thread has answered, and may crash on it.
   * It works in order, so an echo from it shows that it came through.
   */
  async #workerCrash(): Promise<string | undefined> {
    if (!this.#envoy) return undefined;
    const socket = connect(this.#echo);
    const crash = await new Promise<string | undefined>((resolve) => {
      this.#onLine = (line) => {
        if (line.startsWith("Envoy exited")) resolve(line);
      };
      // A broken connection means that Envoy is exiting, and the line above says why.
      socket.on("error", () => {});
      socket.on("data", () => resolve(undefined)).write("?");
    });
    socket.destroy();
    return crash;
  }

  #answer(type: Watched, resources: object[]): Promise<string | undefined> {
    const version = this.#write(type, type === "Cluster" ? [...clusters, ...resources] : resources);
    return new Promise((resolve) => {
      this.#onLine = (line) => {
        if (line.startsWith("Filesystem config update accepted") && line.includes(version)) resolve(undefined);
        else if (/^(Filesystem config update (rejected|failure)|Envoy exited)/.test(line)) resolve(line);
      };
    });
  }

  #bootstrap() {
    const manager = {
      "@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
      stat_prefix: "routes",
      rds: { route_config_name: "routes", config_source: this.#source("RouteConfiguration") },
    };
    const subscriber = {
      name: "subscriber",
      address: { socket_address: { address: "127.0.0.1", port_value: 19999 } },
      default_filter_chain: { filters: [{ name: "manager", typed_config: manager }] },
    };
    const echo = {
      name: "echo",
      address: { pipe: { path: this.#echo } },
      default_filter_chain: { filters: [extension("filters.network.echo.v3.Echo")] },
    };
    return {
      ...bootstrap,
      node: { id: "oracle", cluster: "oracle" },
      static_resources: {
        ...bootstrap.static_resources,
        listeners: [...bootstrap.static_resources.listeners, subscriber, echo],
      },
      dynamic_resources: {
        ads_config: bootstrap.dynamic_resources.ads_config,
        lds_config: this.#source("Listener"),
        cds_config: this.#source("Cluster"),
      },
    };
  }

  async #start(): Promise<void> {
    this.#write("Listener", []);
    this.#write("RouteConfiguration", [{ name: "routes" }]);
    this.#write("Cluster", clusters);
    const flags = "--concurrency 1 --disable-hot-restart --drain-time-s 0 --log-format %v --log-format-escaped";
    const args = [...flags.split(" "), "--component-log-level", "config:debug"];
    const envoy = spawn(tool("envoy"), [...args, "--config-yaml", JSON.stringify(this.#bootstrap())], {
      cwd: this.#folder,
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#envoy = envoy;
    const recent: string[] = [];
    createInterface({ input: envoy.stderr }).on("line", (line) => {
      if (recent.push(line.slice(0, 200)) > 60) recent.shift();
      this.#onLine(line);
    });
    envoy.on("close", () => {
      this.#envoy = undefined;
      const last = recent.find((line) => /panic|assert|terminate|Caught/.test(line)) ?? recent.at(-1);
      this.#onLine(`Envoy exited: ${last}`);
    });
    await new Promise<void>((resolve, reject) => {
      envoy.on("error", reject);
      this.#onLine = (line) => {
        if (line.includes("starting workers")) resolve();
        else if (line.startsWith("Envoy exited")) reject(new Error(line));
      };
    });
  }
}
