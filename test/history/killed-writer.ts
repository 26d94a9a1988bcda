// Records a state of 5,000 routes, and is killed half-way. Usage: killed-writer.ts folder DIR | cluster KUBECONFIG NAMESPACE
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { openApi } from "../../src/cli/options/history.js";
import { historyInCluster, historyInFolder } from "../../src/features/history/index.js";
import { stateOf } from "./states.js";

const [kind, place, namespace] = process.argv.slice(2);
const die = () => process.kill(process.pid, "SIGKILL");

async function dyingHistory() {
  if (kind === "folder") {
    const { writeFile } = files;
    files.writeFile = (path, content) => writeFile(path, content.subarray(0, content.length / 2)).then(die);
    syncBuiltinESMExports();
    return historyInFolder(place);
  }
  const api = await openApi({ kubeconfig: place });
  const create = api.create.bind(api);
  api.create = (resource, object) => create(resource, object).then(die);
  return historyInCluster(api, namespace);
}

await (await dyingHistory()).record(stateOf(2, 5000), { now: Date.now(), keep: 10 });
