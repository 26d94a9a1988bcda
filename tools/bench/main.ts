import { cpus, totalmem } from "node:os";
import { Argument, Command } from "commander";
import { stopAll } from "../../test/e2e/stack/index.js";
import { egctl, selectors, throughput } from "./reviews.js";
import { routeChanges } from "./routes.js";
import { soak } from "./soak.js";

const parts = { throughput, selectors, egctl, routes: routeChanges, soak };

await new Command("bench")
  .addArgument(new Argument("[part...]", "default: all").choices(Object.keys(parts)))
  .option("--soak-minutes <count>", "length of the soak", Number, 20)
  .action(async (chosen: string[], { soakMinutes }) => {
    const memory = Math.round(totalmem() / 2 ** 30);
    console.log(`${cpus().length} × ${cpus()[0].model}, ${memory} GiB, Node ${process.version}`);
    try {
      for (const name of chosen.length > 0 ? chosen : Object.keys(parts)) await parts[name](soakMinutes);
    } finally {
      await stopAll();
    }
  })
  .parseAsync();
