const quietMs = 1000;

/**
 * On a terminal, shows what a long run is busy with, on one line of standard error that is wiped before the output.
 * `work` names each step as it begins.
 */
export async function withProgress<T>(work: (step: (text: string) => void) => Promise<T>): Promise<T> {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return work(() => undefined);
  const start = performance.now();
  let [current, isShown] = ["", false];
  const draw = (): void => {
    const elapsed = performance.now() - start;
    if (elapsed < quietMs) return;
    // The cursor stays at the start of the line, so that a note which comes meanwhile takes its place.
    stderr.write(`\x1b[K${`${current} (${Math.floor(elapsed / 1000)} s)`.slice(0, (stderr.columns || 80) - 1)}\r`);
    isShown = true;
  };
  const timer = setInterval(draw, 250).unref();
  try {
    return await work((text) => {
      current = text;
      draw();
    });
  } finally {
    clearInterval(timer);
    if (isShown) stderr.write("\x1b[K");
  }
}
