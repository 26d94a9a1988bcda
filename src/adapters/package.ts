/** A file of the installed package, by its path from the root. The bundle lies two folders deep, as this file does. */
export const packageFile = (path: string): URL => new URL(`../../${path}`, import.meta.url);
