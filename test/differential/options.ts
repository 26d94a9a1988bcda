import { InvalidArgumentError } from "commander";

export function whole(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}
