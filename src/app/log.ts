import { pino, destination, type Logger } from "pino";

/** For a command that prints a result: only warnings and errors are logged, and to standard error. */
export const commandLog: Logger = pino(
  { level: "warn", base: undefined, timestamp: false },
  destination({ dest: 2, sync: true }),
);
