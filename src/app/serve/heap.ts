import { setFlagsFromString } from "node:v8";

/**
 * Where memory is plentiful, V8 lets garbage grow to three times the live heap before it collects. A server that reads
 * each new config whole would then hold several dead copies of it.
 */
export const keepHeapSmall = (): void => setFlagsFromString("--heap-growing-percent=10");
