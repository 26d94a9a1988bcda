/** Three significant digits, with thousands set apart. */
export const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US");

export function printTable(title: string, rows: Record<string, string | number>[]) {
  const line = (cells) => `| ${cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell)).join(" | ")} |`;
  const columns = Object.keys(rows[0]);
  const body = [columns, columns.map(() => "---"), ...rows.map(Object.values)].map(line);
  console.log(`\n## ${title}\n\n${body.join("\n")}`);
}
