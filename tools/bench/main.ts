import { cpus, totalmem } from "node:os";
import { Argument, Command } from "commander";
import { stopAll } from "../../test/e2e/stack/index.js";
import { askingEnvoy } from "./envoy.js";
import { gatewayChanges } from "./gateways.js";
import * as growth from "./growth.js";
import { egctl, selectors, throughput } from "./reviews.js";
import { routeChanges } from "./routes.js";
import { soak } from "./soak.js";

const parts = {
  throughput,
  selectors,
  egctl,
  envoy: askingEnvoy,
  routes: routeChanges,
  gateways: gatewayChanges,
  ...growth,
  soak: ({ soakMinutes }) => soak(soakMinutes),
};

await new Command("bench")
  .addArgument(new Argument("[part...]", "default: all").choices(Object.keys(parts)))
  .option("--soak-minutes <count>", "length of the soak", Number, 20)
  .option("--against <main.js>", "another build's dist/cli/main.js, for the parts throughput, routes and gateways")
  .action(async (chosen: string[], { soakMinutes, against }) => {
    const builds = [["this", undefined], ...(against ? [["other", against]] : [])];
    const memory = Math.round(totalmem() / 2 ** 30);
    console.log(`${cpus().length} × ${cpus()[0].model}, ${memory} GiB, Node ${process.version}`);
    try {
      for (const name of chosen.length > 0 ? chosen : Object.keys(parts)) await parts[name]({ soakMinutes, builds });
    } finally {
      await stopAll();
    }
  })
  .parseAsync();
