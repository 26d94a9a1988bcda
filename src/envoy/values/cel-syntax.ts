/**
 * Recognises CEL as Envoy's parser does, and lists what the expression calls.
 *
 * The parser of @bufbuild/cel 0.6 cannot stand in for it. It refuses text that Envoy takes, such as a name that starts
 * with `true` or a comment at the very end, which would be false denials. And it takes text that Envoy refuses, such as
 * `has(a)`, an unknown escape or an integer past 64 bits.
 */

export interface Call {
  /** `name/arity`, with a leading dot for a method. A message literal is `Name{}`. */
  readonly signature: string;
  /** The last argument's text, where that is a single token. */
  readonly lastToken?: string;
}

export class CelSyntaxError extends Error {}

/** Envoy's parser gives up at a lower depth than this. */
const deepest = 250;

const escape = String.raw`\\(?:[abfnrtv"'\\?${"`"}]|[xX][0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2})`;
const text = ['"', "'"].flatMap((quote) => [
  `[rR]${quote}{3}[^]*?${quote}{3}`,
  `[rR]${quote}[^${quote}\\r\\n]*${quote}`,
  `${quote}{3}(?:${escape}|[^\\\\])*?${quote}{3}`,
  `${quote}(?:${escape}|[^\\\\${quote}\\r\\n])*${quote}`,
]);
const number = String.raw`0[xX][0-9a-fA-F]+[uU]?|\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+|\d+[uU]?`;
const token = new RegExp(
  String.raw`[ \t\r\n\f]+|//.*|([bB]?(?:${text.join("|")})|${number}|[A-Za-z_]\w*|[=!<>]=|&&|\|\||[-+*/%!<>?:.,()[\]{}])`,
  "gy",
);

const binary = new Set("|| && < <= >= > == != in + - * / %".split(" "));
const keywords = new Set(["true", "false", "null", "in"]);
const reserved = new Set(
  "as break const continue else for function if import let loop package namespace return var void while".split(" "),
);

const isName = (word: string): boolean => /^[A-Za-z_]\w*$/.test(word) && !keywords.has(word);
const isLiteral = (word: string): boolean => /^(\.?\d|(true|false|null)$)|["']$/.test(word);

function tokensOf(source: string): string[] {
  const matches = [...source.matchAll(token)];
  const end = matches.reduce((length, [whole]) => length + whole.length, 0);
  if (end < source.length) throw new CelSyntaxError(`character ${end + 1} starts no valid token`);
  return matches.flatMap(([, word]) => word ?? []);
}

class Parser {
  readonly calls: Call[] = [];
  private at = 0;
  private depth = 0;

  constructor(private readonly tokens: readonly string[]) {}

  all(): void {
    this.expression();
    this.expect("");
  }

  private get next(): string {
    return this.tokens[this.at] ?? "";
  }

  private take(word: string): boolean {
    if (this.next !== word) return false;
    this.at++;
    return true;
  }

  private unexpected(): CelSyntaxError {
    if (this.next === "") return new CelSyntaxError("it ends too early");
    return new CelSyntaxError(`${isLiteral(this.next) ? "a literal" : this.next.slice(0, 40)} is out of place`);
  }

  private expect(word: string): void {
    if (!this.take(word)) throw this.unexpected();
  }

  private name(): string {
    const word = this.next;
    if (!isName(word)) throw this.unexpected();
    this.at++;
    return word;
  }

  private expression(): void {
    if (++this.depth > deepest) throw new CelSyntaxError("it nests too deeply");
    this.operation();
    if (this.take("?")) {
      this.operation();
      this.expect(":");
      this.expression();
    }
    this.depth--;
  }

  /** Precedence does not decide what is valid, so all binary operators are alike here. */
  private operation(): void {
    do {
      const sign = this.next;
      if (sign === "!" || sign === "-") while (this.take(sign));
      if (sign === "!" && /^\.?\d/.test(this.tokens[this.at + 1] ?? "")) this.take("-");
      this.member();
    } while (binary.has(this.next) && this.take(this.next));
  }

  private member(): void {
    let dotted = this.primary();
    for (;;) {
      if (this.take(".")) {
        const name = this.name();
        const isMethod = this.next === "(";
        if (isMethod) this.call(dotted === "re" ? `re.${name}` : `.${name}`);
        dotted = dotted && !isMethod ? `${dotted}.${name}` : undefined;
      } else if (this.take("[")) {
        this.expression();
        this.expect("]");
        dotted = undefined;
      } else if (dotted && this.take("{")) {
        this.calls.push({ signature: `${dotted}{}` });
        this.entries("}", () => this.name());
        dotted = undefined;
      } else return;
    }
  }

  /** Returns the name, where the primary is one. */
  private primary(): string | undefined {
    if (this.take("(")) {
      this.expression();
      this.expect(")");
    } else if (this.take("[")) this.entries("]");
    else if (this.take("{")) this.entries("}", () => this.expression());
    else if (isLiteral(this.next)) this.literal();
    else {
      this.take(".");
      if (reserved.has(this.next)) throw this.unexpected();
      const name = this.name();
      if (this.next !== "(") return name;
      this.call(name);
    }
    return undefined;
  }

  private literal(): void {
    const [, digits, unsigned] = /^(\d{19,}|0[xX][0-9a-fA-F]{16,})([uU])?$/.exec(this.next) ?? [];
    const largest = unsigned ? 2n ** 64n - 1n : 2n ** 63n - (this.tokens[this.at - 1] === "-" ? 0n : 1n);
    if (digits && BigInt(digits) > largest) throw new CelSyntaxError("an integer is too large");
    this.at++;
  }

  private entries(close: string, key?: () => unknown): void {
    if (this.take(",")) return this.expect(close);
    while (!this.take(close)) {
      if (key) {
        key();
        this.expect(":");
      }
      this.expression();
      if (this.next !== close) this.expect(",");
    }
  }

  private call(name: string): void {
    this.expect("(");
    let arity = 0;
    while (!this.take(")")) {
      if (arity++ > 0) this.expect(",");
      this.expression();
    }
    const [before, last] = this.tokens.slice(this.at - 3, this.at - 1);
    if (name === "has" && arity === 1 && before !== "." && last !== ")")
      throw new CelSyntaxError("has() needs a field selection");
    this.calls.push({ signature: `${name}/${arity}`, lastToken: before === "(" || before === "," ? last : undefined });
  }
}

/** Throws CelSyntaxError. */
export function callsIn(source: string): Call[] {
  const parser = new Parser(tokensOf(source));
  parser.all();
  return parser.calls;
}
