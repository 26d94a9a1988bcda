/** What is known of a Lua value. `texts` is a list of strings, and `some` is of any type. */
export type Value = "nil" | "text" | "text or nil" | "number" | "table" | "texts" | "library" | "some";

export const libraries = "string table math os io bit jit coroutine debug package _G".split(" ");

export const globals = `assert collectgarbage dofile error gcinfo getfenv getmetatable ipairs load loadfile loadstring
  module newproxy next pairs pcall print rawequal rawget rawlen rawset require select setfenv setmetatable tonumber
  tostring type unpack xpcall _VERSION`.split(/\s+/);

export const builtInModules: ReadonlySet<string> = new Set([
  ...libraries,
  "ffi",
  "string.buffer",
  "table.new",
  "table.clear",
]);

/** The library calls that cannot raise an error, by the types of their arguments. */
const safeCalls = new Map<string, Value>([
  ["os.getenv(text)", "text or nil"],
  ["os.time()", "number"],
  ["os.clock()", "number"],
  ["math.floor(number)", "number"],
  ["math.ceil(number)", "number"],
  ["math.random()", "number"],
  ["math.randomseed(number)", "some"],
  ["string.lower(text)", "text"],
  ["string.upper(text)", "text"],
  ["string.len(text)", "number"],
  ["table.concat(texts)", "text"],
  ["table.concat(texts,text)", "text"],
  ["tonumber(text)", "some"],
  ["tonumber(text or nil)", "some"],
  ["tostring(text)", "text"],
  ["tostring(number)", "text"],
]);

/** Undefined where only running the call would tell. */
export const resultOf = (name: string, given: readonly Value[]): Value | undefined =>
  name === "print" ? "some" : safeCalls.get(`${name}(${given.join()})`);
