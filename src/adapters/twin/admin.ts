import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { stringAt, type Json } from "../../lib/json.js";
import { ports } from "./addresses.js";
import type { Host } from "./process/host.js";

async function read(host: Host, port: number, path: string, signal: AbortSignal): Promise<string> {
  const { path: socketPath, ...address } = host.endpoint(port);
  const request = get({ socketPath, ...address, path, agent: false, signal });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  request.on("error", () => response.destroy());
  return text(response);
}

/** Undefined for a build that was not given one, as by `go install`. */
export async function readVersion(host: Host, signal: AbortSignal): Promise<string | undefined> {
  const info = JSON.parse(await read(host, ports.admin, "/api/info", signal)) as Json;
  return /^v\d+\.\d+\.\d+/.exec(stringAt(info, "version") ?? "")?.[0];
}

export interface FailureCounts {
  /** Those that drop the translation of every gateway. */
  readonly panics: number;
  /** Errors and panics that leave one gateway without config. */
  readonly failures: number;
}

const panicSeries =
  /^(watchable_panics_recovered_total\{.*runner="gateway-api"|controller_runtime_reconcile_panics_total)/;
const failureSeries = /^watchable_subscribe_total\{.*runner="(gateway-api|xds)".*status="failure"/;

export async function readFailureCounts(host: Host, signal: AbortSignal): Promise<FailureCounts> {
  const lines = (await read(host, ports.metrics, "/metrics", signal)).split("\n");
  const sum = (series: RegExp): number =>
    lines.filter((line) => series.test(line)).reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
  return { panics: sum(panicSeries), failures: sum(failureSeries) };
}
