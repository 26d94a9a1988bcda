import { oneLine } from "../../../lib/text.js";

/** Text that is HTML already. Only `html` makes it from anything that a user wrote. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

function rendered(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (typeof content === "object") return content.map(rendered).join("");
  if (content === false || content === undefined) return "";
  return oneLine(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Escapes every value, for an element's text or a quoted attribute. */
export const html = (parts: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(parts.map((part, index) => part.replace(/\n\s*/g, " ") + rendered(values[index])).join(""));

/** Keeps the line breaks, which are escaped elsewhere. */
export const lines = (text: string): Markup => new Markup(text.split("\n").map(rendered).join("\n"));
