"use strict";
// The view lives in the address. All that comes from the corpus is put on the page as text.
const $ = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const token = new URLSearchParams(location.search).get("token");
const USUAL = { query: "", where: {}, by: $("#by").value, sort: "random", limit: 50, context: 0, fillers: "words" };
const LONGEST = 5000, MOST_LINES = +document.body.dataset.mostLines;
let view, pending, typing;

function make(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "g", "path", "rect", "text", "title"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const number = (value, decimals = 0) => value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const sentenceCase = (text) => text[0].toUpperCase() + text.slice(1);

async function ask(path, request, signal) {
  if (request.query?.length > LONGEST) throw Error(`a query here has at most ${number(LONGEST)} characters`);
  const address = `${path}?${new URLSearchParams({ token, view: JSON.stringify(request) })}`;
  const response = await fetch(address, { signal }).catch(() => { throw Error("no answer; is nld explore still running?"); });
  if (!response.ok) throw Error((await response.json().catch(() => ({ error: "the query failed; see the terminal" }))).error);
  return response;
}

function complain(error) {
  $("#said").className = "error";
  $("#said").textContent = sentenceCase(error.message);
}

function change(changes, isStep = true) {
  clearTimeout(typing);
  view = { ...view, limit: USUAL.limit, line: undefined, ...changes };
  remember(isStep);
  search();
}

function remember(isStep) {
  const stated = Object.entries(view).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(USUAL[name]));
  history[isStep ? "pushState" : "replaceState"](null, "", `#${encodeURIComponent(JSON.stringify(Object.fromEntries(stated)))}`);
}

function reopen() {
  try { view = { ...USUAL, ...JSON.parse(decodeURIComponent(location.hash.slice(1))) }; } catch { view = { ...USUAL }; }
  search();
}

function showControls() {
  if ($("#query").value !== view.query) $("#query").value = view.query;
  const names = [...new Set([...view.query.matchAll(/(?<=[^\s(=<>])=(\w+)/g)].map((found) => found[1]))];
  if (!names.includes(view.node)) view.node = undefined;
  $("#node").replaceChildren(new Option("of the match", ""), ...names.map((name) => new Option(`of ${name}`, name)));
  $("#node").hidden = !names.length;
  for (const select of all("select")) select.value = view[select.id] ?? "";
  for (const box of all("#browse input")) box.checked = view.where[box.name]?.includes?.(box.value) ?? false;
  for (const filter of all("#browse details")) {
    filter.querySelector("small").textContent = all(":checked", filter).map((box) => box.value).join(", ");
  }
  $("#shuffle").hidden = view.sort !== "random";
}

async function search() {
  pending?.abort();
  const { signal } = (pending = new AbortController()), isEmpty = !view.query.trim();
  showControls();
  $("#welcome").hidden = !isEmpty;
  if (isEmpty) {
    for (const part of all(".found")) part.hidden = true;
    for (const part of all("#said, #hints")) part.replaceChildren();
    return;
  }
  document.body.classList.add("stale");
  try {
    showLines(await (await ask("lines", view, signal)).json());
    showSummary(await (await ask("summary", view, signal)).json());
    document.body.classList.remove("stale");
  } catch (error) {
    if (!signal.aborted) complain(error);
  }
}

function showLines(found) {
  $("#said").className = "";
  $("#said").replaceChildren(
    make("b", {}, `${number(found.count)} ${found.count === 1 ? "match" : "matches"}`),
    ` · ${number(found.rate, 2)} per 1,000 words · ${found.reading}`,
  );
  $("#hints").replaceChildren(...found.hints.map((hint) => make(
    "p", {}, sentenceCase(hint.message) + (hint.instead.length ? ":" : "."),
    ...hint.instead.map((query) => make("button", { class: "link", "data-query": query }, query)),
  )));
  $("#lines").className = view.context ? "wide" : "";
  $("#lines").replaceChildren(...found.lines.map((line, at) => {
    const marked = line.match.map(([text, mark]) => (mark ? make("mark", { class: mark }, text) : text));
    return make("li", {}, make(
      "div", { class: "line", role: "button", tabindex: at ? -1 : 0, "aria-expanded": false, "data-line": line.line },
      make("small", { title: line.source }, line.value),
      make("span", { class: "before" }, make("bdi", { dir: "ltr" }, `${line.before}\u200e`)),
      make("span", {}, ...marked, line.after),
      ...(line.correction ? [make("small", { class: "correction" }, `Corrected: ${line.correction}`)] : []),
    ));
  }));
  $("#more").hidden = found.lines.length >= Math.min(found.count, MOST_LINES);
  $("#command").textContent = found.command;
  for (const part of all(".found")) part.hidden = false;
  const opened = all(".line").find((line) => line.dataset.line === String(view.line));
  if (opened) openLine(opened);
}

function showSummary({ rates, is_ordered: isOrdered, notes, fillers }) {
  if (isOrdered) rates.sort((a, b) => String(a.label).localeCompare(b.label, "en", { numeric: true }));
  const highest = Math.max(...rates.map((row) => row.rate)) || 1;
  const top = Math.min(Math.max(highest, ...rates.map((row) => row.rate_high)), 2 * highest);
  const stretch = (from, to) => make("i", { style: `margin-left:${92 * from / top}%;width:${92 * (Math.min(to, top) - from) / top}%` });
  $("#rates").replaceChildren(...rates.map((row) => {
    const isTested = row.ratio !== null, name = (row.label ?? `(no ${view.by})`) + (row.held_out ? " (test set)" : "");
    const interval = isTested ? `; ratio ${number(row.ratio_low, 2)} to ${row.ratio_high === null ? "∞" : number(row.ratio_high, 2)}, q = ${row.q_value.toPrecision(2)}` : "";
    return make(
      "tr", { class: isTested && row.ratio < 1 ? "under" : "", title: `${name}: ${number(row.count)}, by ${row.users} of ${row.writers} writers${interval}` },
      make("th", { scope: "row" }, name),
      make("td", { class: "plot" }, stretch(0, row.rate), row.rate_high === null ? "" : stretch(row.rate_low, row.rate_high)),
      make("td", {}, number(row.rate, 2)),
      make("td", { class: isTested && row.q_value < 0.05 ? "sure" : "" }, isTested ? `×${number(row.ratio, 2)}` : ""),
    );
  }));
  $("#notes").textContent = notes.map(sentenceCase).join(" ");
  $("#filled").replaceChildren(...fillers.map((row) => make(
    "tr", {}, make("th", { scope: "row" }, row.filler),
    ...[number(row.count), number(row.in_corpus), number(row.attraction, 1)].map((cell) => make("td", {}, cell)),
  )));
}

function closeLine() {
  $(".detail")?.remove();
  $(".line[aria-expanded=true]")?.setAttribute("aria-expanded", false);
  view.line = undefined;
  remember(false);
}

async function openLine(line) {
  closeLine();
  line.setAttribute("aria-expanded", true);
  view.line = line.dataset.line.split(",").map(Number);
  remember(false);
  const detail = make("div", { class: "detail" });
  line.after(detail);
  const whole = await (await ask("sentence", { line: view.line })).json();
  const about = Object.entries(whole.about).filter(([, cell]) => cell).map(([name, cell], at) => (at ? `${name} ${cell}` : cell));
  detail.append(
    make("p", { class: "paragraph" }, whole.before, make("span", {}, whole.sentence), whole.after),
    make("p", { class: "aside" }, about.join(" · ")),
    ...(whole.nodes.length ? chooser(whole.nodes) : []),
  );
  const first = detail.querySelector(".sketch");
  if (first) first.scrollLeft = (first.scrollWidth - first.clientWidth) * line.children[1].textContent.length / whole.sentence.length;
}

// A tree whose nodes can be chosen, and the query that they make.
function chooser(rows) {
  const nodes = rows.map((row) => ({ text: row.label, meaning: row.meaning, children: [] })), ordered = [];
  rows.forEach((row, at) => {
    ordered.push(Object.assign(nodes[at], { parent: nodes[row.parent] }));
    nodes[row.parent]?.children.push(nodes[at]);
    if (row.word === null) return;
    nodes[at].children.push({ text: row.word, isWord: true, parent: nodes[at], children: [] });
    ordered.push(nodes[at].children[0]);
  });
  let width = 8;
  for (const node of ordered) {
    node.y = (node.parent?.y ?? -14) + 30;
    node.width = 7.5 * node.text.length + 10;
    // An only child stands right under its parent, and so needs as much room.
    node.room = Math.max(node.width + 4, node.parent?.children.length === 1 ? node.parent.room : 0);
    if (!node.children.length) node.x = (width += node.room) - node.room / 2;
  }
  for (const node of ordered.toReversed()) node.x ??= (node.children[0].x + node.children.at(-1).x) / 2;
  const query = make("code", {}, "Choose nodes of the tree."), button = make("button", { disabled: "" }, "Find others like it");
  const shapes = ordered.map((node, at) => {
    const shape = make(
      "g", { role: "checkbox", "aria-checked": false, "aria-label": node.text, tabindex: at ? -1 : 0, class: node.isWord ? "word" : "" },
      make("title", {}, node.meaning ?? ""),
      make("rect", { x: node.x - node.width / 2, y: node.y - 10, width: node.width, height: 19, rx: 3 }),
      make("text", { x: node.x, y: node.y + 4 }, node.text),
    );
    shape.onclick = () => {
      shape.setAttribute("aria-checked", (node.isChosen = !node.isChosen));
      button.dataset.query = patternOf(ordered);
      button.disabled = !button.dataset.query;
      query.textContent = button.dataset.query || "Choose nodes of the tree.";
    };
    return shape;
  });
  const lines = ordered.slice(1).map((node) => `M${node.parent.x},${node.parent.y + 9}L${node.x},${node.y - 10}`).join("");
  const size = { width: width + 8, height: Math.max(...ordered.map((node) => node.y)) + 18, role: "group", "aria-label": "Tree" };
  return [make("div", { class: "sketch" }, make("svg", size, make("path", { d: lines }), ...shapes)), make("p", { class: "command" }, query, button)];
}

// Tregex for the chosen nodes and those that join them, with sisters in their order.
function patternOf(ordered) {
  for (const node of ordered.toReversed()) node.isNeeded = node.isChosen || node.children.some((child) => child.isNeeded);
  const needed = (node) => node.children.filter((child) => child.isNeeded);
  const top = ordered.find((node) => node.isChosen || needed(node).length > 1);
  if (!top) return "";
  const bracketed = (text) => (text.includes(" ") ? `(${text})` : text);
  function written(node) {
    if (node.isWord) return `{${node.text.toLowerCase()}}`;
    const label = /^[A-Z]+$/.test(node.text) ? node.text : `/^${node.text.replace(/[^\w:,-]/gu, "\\$&")}$/`;
    const children = needed(node), place = (child) => node.children.indexOf(child);
    const chain = children.reduceRight((later, child, at) => written(child) + (
      later && ` ${place(children[at + 1]) === place(child) + 1 ? "$+" : "$++"} ${bracketed(later)}`
    ), "");
    return chain ? `${label} < ${bracketed(chain)}` : label;
  }
  return written(top.isWord ? top.parent : top);
}

async function save(table) {
  const file = await (await ask("export", { ...view, table })).blob();
  const link = make("a", { href: URL.createObjectURL(file), download: `${table}.csv` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function moveFocus(items, step) {
  const next = items[items.indexOf(document.activeElement) + step];
  if (!next) return;
  for (const item of items) item.setAttribute("tabindex", item === next ? 0 : -1);
  next.focus();
}

$("form").onsubmit = (event) => { event.preventDefault(); change({ query: $("#query").value }); };
$("#query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => change({ query: $("#query").value }, false), 180);
};
$("#shuffle").onclick = () => change({ seed: 1 + Math.floor(Math.random() * 9999) });
$("#more").onclick = () => change({ limit: Math.min(4 * view.limit, MOST_LINES) }, false);
$("#copy").onclick = () => navigator.clipboard.writeText($("#command").textContent);
document.onchange = ({ target }) => {
  if (target.matches("select")) change({ [target.id]: target.id === "context" ? +target.value : target.value || undefined });
  if (!target.matches("#browse input")) return;
  const where = Object.create(null);
  for (const box of all("#browse :checked")) (where[box.name] ??= []).push(box.value);
  change({ where });
};
document.onclick = ({ target }) => {
  const { query, table } = target.closest("button")?.dataset ?? {}, line = target.closest(".line");
  if (query) { change({ query }); $("#query").focus(); }
  if (table) save(table).catch(complain);
  if (line) line.nextSibling ? closeLine() : openLine(line).catch(complain);
};
document.onkeydown = (event) => {
  const { key, target } = event, step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === $("#query")) {
    if (key !== "ArrowDown") return;
    moveFocus(all(".line"), 1);
  } else if (key === "/") $("#query").select(), $("#query").focus();
  else if (key === "Escape") $(".line[aria-expanded=true]")?.focus(), closeLine();
  else if (!target.matches(".line, .sketch g")) return;
  else if (step) moveFocus(all(target.matches(".line") ? ".line" : ".sketch g"), step);
  else if (key === "Enter" || key === " ") target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  else return;
  event.preventDefault();
};
window.onpopstate = reopen;
reopen();
