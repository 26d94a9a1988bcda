import { Buffer } from "node:buffer";
import { LimitExceeded } from "../../lib/budget.js";
import type { Dialect } from "./dialect.js";
import { JsonPathError } from "./error.js";

export const maxNesting = 256;

const escapes: Readonly<Record<string, string>> = {
  b: "\b",
  t: "\t",
  n: "\n",
  f: "\f",
  r: "\r",
  '"': '"',
  "'": "'",
  "\\": "\\",
};

/** A position in an expression, and the tokens that paths and filters share. */
export class Scanner {
  position = 0;
  #depth = 0;

  constructor(
    readonly text: string,
    readonly dialect: Dialect,
  ) {}

  get next(): string {
    return this.text.charAt(this.position);
  }

  /** Consumes a match of a sticky pattern. */
  match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.text) ?? undefined;
    if (found) this.position = pattern.lastIndex;
    return found;
  }

  take(token: string): boolean {
    const found = this.text.startsWith(token, this.position);
    if (found) this.position += token.length;
    return found;
  }

  skipSpaces(): this {
    this.match(this.dialect.standard ? /[ \t\r\n]+/y : / +/y);
    return this;
  }

  close(bracket: string): void {
    if (!this.skipSpaces().take(bracket)) this.unexpected(`"${bracket}"`, `close the bracket with "${bracket}"`);
  }

  nested<T>(read: () => T): T {
    if (++this.#depth > maxNesting) {
      throw new LimitExceeded(`the JSONPath nests or chains more than ${maxNesting} operators`);
    }
    const result = read();
    this.#depth--;
    return result;
  }

  quoted(): string | undefined {
    const start = this.position;
    const quote = this.match(/['"]/y)?.[0];
    if (!quote) return undefined;
    let text = "";
    while (!this.take(quote)) {
      if (!this.next) this.fail("the string never ends", `close it with ${quote}`, start);
      text += this.next === "\\" ? this.#escape() : this.text.charAt(this.position++);
    }
    return text;
  }

  #escape(): string {
    const bytes = this.match(/(?:\\x[\da-fA-F]{2})+/y)?.[0];
    if (bytes) return Buffer.from(bytes.replaceAll("\\x", ""), "hex").toString();
    const pair = this.dialect.standard && this.match(/\\u(d[89ab][\da-f]{2})\\u(d[c-f][\da-f]{2})/iy);
    if (pair) return String.fromCharCode(...pair.slice(1).map((unit) => parseInt(unit, 16)));
    if (this.dialect.standard && this.take("\\/")) return "/";
    // Go encodes each \u on its own, so half of a surrogate pair becomes U+FFFD.
    const unit = this.match(/\\[uU]([\da-fA-F]{4})/y)?.[1];
    if (unit) return Buffer.from(String.fromCharCode(parseInt(unit, 16))).toString();
    const letter = this.text.charAt(this.position + 1);
    const character = escapes[letter] ?? this.fail(`\\${letter} is not an escape`, "double the backslash");
    this.position += 2;
    return character;
  }

  unexpected(expected: string, fix: string): never {
    if (/[\t\r\n]/.test(this.next))
      this.fail("a tab or line break is not allowed here", "write the expression on one line");
    return this.fail(`expected ${expected} but found ${this.next ? `"${this.next}"` : "the end"}`, fix);
  }

  fail(cause: string, fix: string, position = this.position): never {
    throw new JsonPathError("syntax", `at character ${position + 1}, ${cause}`, fix);
  }
}
