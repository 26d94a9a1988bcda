import { fstatSync, writeFileSync } from "node:fs";
import { hasCode } from "../adapters/files/disk.js";

/** Node writes to a file with one system call, and takes a short write, as on a disk that fills, for a whole one. */
function writeWhole(stream: NodeJS.WriteStream & { fd: number }): void {
  if (!fstatSync(stream.fd).isFile()) return;
  stream._write = (chunk: Buffer, _encoding, done) => {
    try {
      writeFileSync(stream.fd, chunk);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}

/** Makes the process exit with 2, whatever the command decided, if its output could not be written in full. */
export function guardOutput(): void {
  let failed = false;
  writeWhole(process.stdout);
  process.stdout.on("error", (error: Error) => {
    // A reader such as `head` may close the pipe early.
    if (failed || hasCode(error, "EPIPE")) return;
    failed = true;
    process.stderr.write(`patchwarden: cannot write the output: ${error.message}\n`);
  });
  // Standard error may be on the same disk, and there is nowhere left to report that.
  process.stderr.on("error", () => undefined);
  process.on("exit", () => {
    if (failed) process.exitCode = 2;
  });
}
