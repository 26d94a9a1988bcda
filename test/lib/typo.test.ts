import { expect, test } from "vitest";
import { isTypoOf } from "../../src/lib/typo.js";

test.each([
  ["shop/edge/htpp", "shop/edge/http", true],
  ["shop/edge/HTTP", "shop/edge/http", true],
  ["shop/edeg/http", "shop/edge/http", true],
  ["httproute/shop/carrt/rule/0", "httproute/shop/cart/rule/0", true],
  ["httproute/shop/cart/rules/0", "httproute/shop/cart/rule/0", true],
  ["shop/edge/https", "shop/edge/http", false],
  ["httproute/shop/cart/rule/1", "httproute/shop/cart/rule/0", false],
  ["httproute/shop/web-b/rule/0", "httproute/shop/web-a/rule/0", false],
  ["httproute/shop/app/rule/0", "httproute/shop/api/rule/0", false],
  ["tlsroute/shop/db/rule/-1", "tcproute/shop/db/rule/-1", false],
])("%s is a typo of %s: %s", (name, known, expected) => {
  expect(isTypoOf(name, known)).toBe(expected);
});
