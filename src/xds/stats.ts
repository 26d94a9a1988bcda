/** The counters and gauges in the admin port's `/stats` text. Histograms and text readouts are left out. */
export function parseStats(text: string): Map<string, number> {
  const stats = new Map<string, number>();
  for (const [, name = "", value] of text.matchAll(/^(.+): (\d+)\r?$/gm)) stats.set(name, Number(value));
  return stats;
}
