import type { Budget } from "../lib/budget.js";
import { child, equal, isList, isObject, setMember, type Json, type JsonObject } from "../lib/json.js";
import { itemAt, type Address, type Item } from "../xds/address.js";

/*
 * JSON Patch as evanphx/json-patch v5.9.11 applies it with EnsurePathExistsOnAdd (v5/patch.go). It departs from
 * RFC 6902 in too many ways for a conforming library to stand in, and has to copy on write.
 */

/** One place that an operation reached. `insert` is into a list, and `read` is a `test` or the source of a `copy`. */
export interface Touch {
  readonly effect: "set" | "insert" | "remove" | "read";
  readonly address: Address;
  /** What was there. */
  readonly before?: Json;
}

/** A pointer that leads nowhere. `reached` is how far it got, `found` what is there, and `token` what it asked for next. */
export class PointerError extends Error {
  constructor(
    readonly problem: "no-slash" | "missing" | "scalar" | "index" | "differs" | "root",
    readonly source: "path" | "from",
    readonly reached: Address = [],
    readonly found?: Json,
    readonly token = "",
    readonly isLast = true,
  ) {
    super(problem);
  }
}

/** A copied node is allocated, read and checked afresh, which costs as much as many visits. */
const stepsPerCopiedNode = 16;

type Container = Json[] | Record<string, Json>;

/** A writable container, and the key in it that a pointer ends on. */
interface Slot {
  readonly parent: Container;
  readonly key: string;
  readonly address: Address;
  readonly source: "path" | "from";
}

const decode = (token: string): string =>
  token.includes("~") ? token.replace(/~[01]/g, (escape) => (escape === "~1" ? "/" : "~")) : token;

/** Go's strconv.Atoi, which also takes `01` and `+1`. */
const atoi = (token: string): number | undefined => (/^[+-]?0*\d{1,18}$/.test(token) ? Number(token) + 0 : undefined);

/** A negative index counts from the end. */
function indexIn(token: string, size: number): number | undefined {
  const index = atoi(token);
  return index === undefined || index >= size || index < -size ? undefined : index < 0 ? index + size : Math.abs(index);
}

/** A document under edit. Each container is copied the first time that it is written to, and only then. */
export class Draft {
  readonly touches: Touch[] = [];
  private readonly owned = new Set<Json>();

  constructor(
    public root: Json,
    private readonly budget: Budget,
  ) {}

  add(pointer: string, value: Json): void {
    if (pointer === "") return this.swap(value);
    this.put(this.slot(pointer, "path", true), value);
  }

  replace(pointer: string, value: Json): void {
    if (pointer === "") return this.swap(value);
    const slot = this.slot(pointer, "path");
    // The library finds the member named "" in every object.
    if (slot.key === "" && !Array.isArray(slot.parent)) return this.put(slot, value);
    const key = this.existing(slot, "set");
    if (Array.isArray(slot.parent)) slot.parent[key as number] = value;
    else setMember(slot.parent, slot.key, value);
  }

  remove(pointer: string, source: "path" | "from" = "path"): Json {
    const slot = this.slot(pointer, source);
    const key = this.existing(slot, "remove");
    const value = child(slot.parent, key) ?? null;
    if (Array.isArray(slot.parent)) this.splice(slot.parent, key as number, 1);
    else Reflect.deleteProperty(slot.parent, key);
    return value;
  }

  move(pointer: string, from: string): void {
    if (from === "") throw new PointerError("root", "from");
    const value = this.remove(from, "from");
    this.put(this.slot(pointer, "path"), value);
  }

  copy(pointer: string, from: string): void {
    const value = this.detach(this.read(from, "from"));
    this.put(this.slot(pointer, "path"), value);
  }

  test(pointer: string, value: Json): void {
    const found = this.read(pointer, "path");
    if (!equal(found, value)) throw new PointerError("differs", "path", this.touches.at(-1)?.address, found);
  }

  private swap(value: Json): void {
    this.touches.push({ effect: "set", address: [], before: this.root });
    this.root = value;
  }

  private read(pointer: string, source: "path" | "from"): Json {
    const slot = this.slot(pointer, source);
    if (slot.key !== "") return child(slot.parent, this.existing(slot, "read")) ?? null;
    // The member named "" is the whole document at the top, and null anywhere else.
    this.touches.push({ effect: "read", address: slot.address, before: slot.parent });
    return slot.address.length === 0 ? this.root : null;
  }

  private put({ parent, key, address, source }: Slot, value: Json): void {
    if (!Array.isArray(parent)) {
      this.touches.push({ effect: "set", address: [...address, key], before: child(parent, key) });
      return setMember(parent, key, value);
    }
    const index = key === "-" ? parent.length : indexIn(key, parent.length + 1);
    if (index === undefined) throw new PointerError("index", source, address, parent, key);
    this.splice(parent, index, 0, value);
    this.touches.push({ effect: "insert", address: [...address, itemAt(parent, index)] });
  }

  /** Records the touch of a member or item that must exist, and gives its key. */
  private existing({ parent, key, address, source }: Slot, effect: Touch["effect"]): string | number {
    const found = Array.isArray(parent) ? indexIn(key, parent.length) : Object.hasOwn(parent, key) ? key : undefined;
    if (found === undefined)
      throw new PointerError(Array.isArray(parent) ? "index" : "missing", source, address, parent, key);
    const part = typeof found === "number" && Array.isArray(parent) ? itemAt(parent, found) : key;
    this.touches.push({ effect, address: [...address, part], before: child(parent, found) });
    return found;
  }

  private slot(pointer: string, source: "path" | "from", create = false): Slot {
    // Text before the first slash is discarded.
    const tokens = pointer === "" ? [""] : pointer.split("/").slice(1);
    this.budget.spend(tokens.length);
    const last = tokens.at(-1);
    if (last === undefined) throw new PointerError("no-slash", source);
    // A leading "//" enters a second copy of the document, whose edits are lost.
    const lost = tokens.length > 1 && tokens[0] === "";
    const top = lost ? this.detach(this.root) : this.root;
    let parent = this.writable(top as JsonObject);
    if (!lost) this.root = parent;

    const address: (string | Item)[] = [];
    for (let depth = lost ? 1 : 0; depth < tokens.length - 1; depth++) {
      const token = tokens[depth] ?? "";
      if (create && (this.lookup(parent, token)?.value ?? null) === null)
        this.create(parent, token, tokens[depth + 1] ?? "");
      const next = this.lookup(parent, token);
      if (!next)
        throw new PointerError(
          Array.isArray(parent) ? "index" : "missing",
          source,
          address,
          parent,
          decode(token),
          false,
        );
      address.push(Array.isArray(parent) ? itemAt(parent, next.key as number) : (next.key as string));
      if (typeof next.value !== "object" || next.value === null)
        throw new PointerError("scalar", source, address, next.value, decode(tokens[depth + 1] ?? ""));
      const inner = this.writable(next.value);
      if (Array.isArray(parent)) parent[next.key as number] = inner;
      else setMember(parent, next.key as string, inner);
      parent = inner;
    }
    return { parent, key: decode(last), address, source };
  }

  private lookup(parent: Container, token: string): { key: string | number; value: Json } | undefined {
    const key = Array.isArray(parent) ? indexIn(token, parent.length) : decode(token);
    const value = key === undefined || key === "" ? undefined : child(parent, key);
    return key === undefined || value === undefined ? undefined : { key, value };
  }

  /** A missing parent is a list if an index follows it. Gaps are padded with nulls, and the name stays escaped. */
  private create(parent: Container, token: string, following: string): void {
    const wanted = following === "-" ? 0 : atoi(following);
    if (wanted !== undefined && wanted < -1) return;
    const fresh = wanted === undefined ? {} : this.nulls(wanted);
    if (!Array.isArray(parent)) return setMember(parent, token, fresh);
    for (const gap of this.nulls((atoi(token) ?? 0) - parent.length)) parent.push(gap);
    const index = indexIn(token, parent.length + 1);
    if (index !== undefined) this.splice(parent, index, 0, fresh);
  }

  private nulls(count: number): Json[] {
    this.budget.spend(Math.max(0, count));
    return new Array<Json>(Math.max(0, count)).fill(null);
  }

  /** Shifting a list is a block move, far cheaper for each item than a visit. */
  private splice(list: Json[], index: number, removed: number, ...added: Json[]): void {
    this.budget.spend((list.length - index) >> 9);
    list.splice(index, removed, ...added);
  }

  private writable(node: JsonObject | readonly Json[]): Container {
    if (this.owned.has(node)) return node as Container;
    const copy = isList(node) ? node.slice() : { ...node };
    this.owned.add(copy);
    return copy;
  }

  /** A copy is paid for in full, or a chain of them could double the document at no cost. */
  private detach(value: Json): Json {
    this.budget.spend(stepsPerCopiedNode + (typeof value === "string" ? value.length >> 4 : 0));
    if (isList(value)) return value.map((item) => this.detach(item));
    return isObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, this.detach(member)]))
      : value;
  }
}
