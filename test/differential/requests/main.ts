import { Command } from "commander";
import { urlOf } from "../../../src/traffic/request/request.js";
import { renderDump } from "../../../src/xds/render.js";
import { stopAll } from "../../e2e/stack/index.js";
import { whole } from "../options.js";
import { credentials } from "./credentials.js";
import { runRequests } from "./run.js";

const { show, ...options } = new Command("differential:requests")
  .description("Compares the traffic model with the real Envoy on generated routes, policies, patches and requests")
  .option("--seed <n>", "decides the configs and the requests", whole, 1)
  .option("--configs <n>", "how many to generate", whole, 200)
  .option("--requests <n>", "how many to send through each", whole, 50)
  .option("--first <n>", "the number of the first", whole, 0)
  .option("--show <n>", "runs only this config, and prints it", whole)
  .parse()
  .opts();

const only = { first: show, configs: 1, onConfig: (config) => console.log(JSON.stringify(renderDump(config))) };
const progress = {
  onConfig: (_, index) => index % 20 === 0 && console.error(`${Math.round(process.uptime())} s: config ${index}`),
};

function onWrong({ config, request, found, details }) {
  const headers = request.headers.filter(([name]) => !(name in credentials));
  console.log(
    `Config ${config}: ${request.method} ${urlOf(request)} ${JSON.stringify(headers)} (${details})\n  ${found.join("\n  ")}`,
  );
}

try {
  const { configs, requests, answered, wrong, seen } = await runRequests({
    ...options,
    onWrong,
    ...(show === undefined ? progress : only),
  });
  console.log(
    Object.entries(seen)
      .sort()
      .map(([key, count]) => `${key}: ${count}`)
      .join(", "),
  );
  console.log(
    `Seed ${options.seed}: ${requests} requests over ${configs} configs. The model answers ${answered} ` +
      `(${((100 * answered) / requests).toFixed(1)}%), and differs from Envoy on ${wrong.length}.`,
  );
  process.exitCode = wrong.length === 0 && answered >= 0.95 * requests ? 0 : 1;
} finally {
  await stopAll();
}
