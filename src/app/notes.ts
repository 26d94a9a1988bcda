import { stripVTControlCharacters } from "node:util";
import type { KubeApi } from "../adapters/cluster/api.js";
import { oneLine } from "../lib/text.js";

/** Says something beside a command's output. */
export const tell = (note: string): void => void process.stderr.write(`patchwarden: ${oneLine(note)}\n`);

const told = new WeakSet<KubeApi>();

/** A kubeconfig that happens to be there decides the verdict, so a command says which one it took. */
export function tellCluster(api: KubeApi): void {
  if (!told.has(api)) tell(`reading the cluster of ${api.destination}`);
  told.add(api);
}

/** A report beside the result. Its colours were chosen for standard output, so they stay only on a terminal. */
export const writeAside = (report: string): void =>
  void process.stderr.write(process.stderr.isTTY ? report : stripVTControlCharacters(report));
