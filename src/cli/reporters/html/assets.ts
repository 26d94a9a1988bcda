export const style = `
:root { color-scheme: light dark; --back: #fff; --soft: #f4f6f8; --text: #1c2530; --dim: #566270; --line: #b4bec9;
  --blue: #0b57b0; --green: #14692e; --red: #b3202c; --amber: #855400; --purple: #6b34b8; }
@media (prefers-color-scheme: dark) {
  :root { --back: #12171d; --soft: #1c232c; --text: #e3e9ef; --dim: #9aa7b5; --line: #485564;
    --blue: #7db7ff; --green: #6fd68c; --red: #ff8d94; --amber: #f0bd5a; --purple: #c6a2ff; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0 auto; padding: 16px 24px 48px; max-width: 1500px; background: var(--back); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 20px; margin: 0 0 8px; }
h2 { font-size: 17px; margin: 16px 0 4px; }
h3, h4 { font-size: 14px; margin: 0; }
p, ul { margin: 4px 0; }
small { display: block; color: var(--dim); font-size: 12px; }
code, pre { font-family: ui-monospace, monospace; font-size: 13px; }
pre { overflow-x: auto; padding: 8px; background: var(--soft); }
summary { cursor: pointer; margin: 4px 0; }
del { display: block; color: var(--red); }
::placeholder { color: var(--dim); }
table { border-collapse: collapse; }
th, td { padding: 3px 20px 3px 0; text-align: left; vertical-align: top; overflow-wrap: normal; }
form { position: sticky; top: 0; z-index: 2; display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: center;
  margin-top: 8px; padding: 8px 0; background: var(--back); border-bottom: 1px solid var(--line); }
input[type=search] { flex: 0 1 380px; padding: 5px 8px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--back); color: inherit; font: inherit; }
output { margin-left: auto; color: var(--dim); }
.chip { display: inline-block; padding: 0 7px; margin: 1px 0; border: 1px solid; border-radius: 10px;
  background: var(--back); color: var(--dim); font-size: 12px; font-weight: 400; }
.chip.guard { color: var(--blue); }
.chip.patch { color: var(--purple); }
.chip.added { color: var(--green); }
.chip.changed { color: var(--amber); }
.chip.removed, .chip.alert { color: var(--red); }
.chip.filter { border-style: dashed; }
.columns { display: grid; grid-template-columns: 232px 5fr 4fr 4fr; margin: 8px 0; color: var(--dim); font-size: 12px; }
.listener { display: grid; grid-template-columns: 200px minmax(0, 1fr); align-items: start; gap: 16px; margin-bottom: 16px; }
.card { position: sticky; top: 56px; padding: 8px 10px; border: 2px solid var(--text); border-radius: 8px; background: var(--soft); }
.card::after { content: ""; position: absolute; left: 100%; top: 14px; width: 18px; border-top: 2px solid var(--line); }
.hosts { border-left: 2px solid var(--line); }
h4, .hosts > p { padding: 6px 0 2px 14px; }
ol { margin: 0; padding: 0; list-style: none; }
.route { display: grid; grid-template-columns: 5fr 4fr 4fr; align-items: center; padding: 3px 0 3px 14px;
  content-visibility: auto; contain-intrinsic-size: auto 52px; }
.box { position: relative; padding: 3px 8px; border: 1px solid var(--line); border-radius: 6px; background: var(--soft); }
.box:first-child::before { content: ""; position: absolute; right: 100%; top: 50%; width: 15px; border-top: 1px solid var(--line); }
.way { position: relative; min-height: 20px; padding: 0 16px; background: linear-gradient(var(--line), var(--line)) center / 100% 1px no-repeat; }
.way::after { content: ""; position: absolute; right: 0; top: calc(50% - 4px); border: 4px solid transparent;
  border-left: 7px solid var(--line); border-right: 0; }
.effects { grid-column: 1 / -1; padding: 2px 9px; color: var(--amber); }
.route.added .box { border-color: var(--green); }
.route.changed .box { border-color: var(--amber); }
.route.removed .box { border: 1px dashed var(--red); }
@media (max-width: 800px) {
  .listener { display: block; }
  .card { position: static; }
  .columns, .card::after { display: none; }
}
`;

/** Every word must be in a route's own text, or in that of its host, listener or gateway. */
export const script = `
const form = document.querySelector("form");
const all = (root, selector) => [...root.querySelectorAll(selector)];
const textOf = (element, selector) => element.querySelector(selector).textContent;
const listeners = all(document, ".listener").map((element) => {
  const around = textOf(element.parentElement, "h2") + " " + textOf(element, ".card");
  const hosts = all(element, ".host").map((host) => ({
    element: host,
    routes: all(host, ".route").map((route) => ({
      element: route,
      flags: route.dataset.flags.split(" "),
      text: [around, textOf(host, "h4"), route.textContent, route.title].join(" ").toLowerCase(),
    })),
  }));
  return { element, hosts };
});
function filter() {
  const words = form.elements.text.value.toLowerCase().split(/\\s+/).filter(Boolean);
  const flags = all(form, ":checked").map((box) => box.name);
  let shown = 0, total = 0;
  for (const listener of listeners) {
    const atListener = shown;
    for (const host of listener.hosts) {
      const atHost = shown;
      for (const route of host.routes) {
        const fits = words.every((word) => route.text.includes(word)) && flags.every((flag) => route.flags.includes(flag));
        if (route.element.hidden === fits) route.element.hidden = !fits;
        total++;
        if (fits) shown++;
      }
      host.element.hidden = shown === atHost;
    }
    listener.element.hidden = shown === atListener && words.length + flags.length > 0;
  }
  form.elements.count.value = shown + " of " + total + (total === 1 ? " route" : " routes");
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = listeners.length === 0;
filter();
`;
