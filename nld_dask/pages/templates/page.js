"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
document.body.classList.add("scripted");

// A set of items is one stop for Tab, and the arrow keys move within it.
function choosable(items, state, show) {
  const choose = (chosen) => {
    for (const item of items) {
      item.tabIndex = item === chosen ? 0 : -1;
      item.setAttribute(state, item === chosen);
    }
    show(chosen);
  };
  items.forEach((item, at) => {
    item.addEventListener("click", () => choose(item));
    item.addEventListener("keydown", (event) => {
      const last = items.length - 1;
      const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
      if (to === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      const next = items[(to + items.length) % items.length];
      choose(next);
      next.focus();
    });
  });
  if (items.length) choose(items[0]);
}

// One label, or one text, is chosen for the whole page. The address holds it: #place&show=label.
const tabSets = all(".tabs:has([role=tablist])");
let shownName;

function showEverywhere(name) {
  shownName = name;
  for (const set of tabSets) {
    const tabs = all("[role=tab]", set), chosen = tabs.find((tab) => tab.dataset.name === name);
    for (const tab of tabs) {
      tab.tabIndex = tab === (chosen ?? tabs[0]) ? 0 : -1;
      tab.setAttribute("aria-selected", tab === chosen);
      document.getElementById(tab.getAttribute("aria-controls")).classList.toggle("away", tab !== chosen);
    }
    set.classList.toggle("lacking", !chosen);
    for (const slot of all(".shown-name", set)) slot.textContent = name;
  }
}

function remember(place) {
  history.replaceState(null, "", `#${place}${tabSets.length ? `&show=${encodeURIComponent(shownName)}` : ""}`);
}

// The browser finds a place only by its id alone, and only if it is showing.
function followAddress() {
  const place = location.hash.slice(1).split("&")[0], target = document.getElementById(place);
  const asked = new URLSearchParams(location.hash.slice(1)).get("show");
  const panel = target?.closest("[role=tabpanel]");
  if (panel) showEverywhere(document.getElementById(panel.getAttribute("aria-labelledby")).dataset.name);
  else if (all("[role=tab]").some((tab) => tab.dataset.name === asked)) showEverywhere(asked);
  if (!target) return;
  for (const passage of all(".place")) passage.classList.toggle("open", passage === target);
  const isSentence = target.matches(".sentence");
  if (isSentence) target.click();
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: isSentence ? "center" : "start" });
  remember(place);
}

for (const set of tabSets) {
  choosable(all("[role=tab]", set), "aria-selected", (tab) => {
    if (shownName === undefined) return;
    // Panels above change their heights too, which would move these tabs from under the pointer.
    const before = tab.getBoundingClientRect().top;
    showEverywhere(tab.dataset.name);
    scrollBy(0, tab.getBoundingClientRect().top - before);
    remember(set.id);
  });
}
if (tabSets.length) {
  // A page opens on the first label that has something to show.
  const tabs = all("[role=tab]", tabSets[0]), panels = all("[role=tabpanel]", tabSets[0]);
  showEverywhere((tabs.find((_, at) => !panels[at].querySelector(".no-finding")) ?? tabs[0]).dataset.name);
}

for (const button of all("[data-link]")) {
  button.addEventListener("click", () => {
    remember(button.closest(".tabs").id);
    copy(location.href);
  });
}

for (const button of all("[data-print]")) {
  button.addEventListener("click", () => {
    document.body.dataset.printing = button.dataset.print;
    print();
  });
}

// What is wider than the screen says so.
const overflow = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".scroll, .tree");
    box.classList.toggle("overflows", box.scrollWidth > box.clientWidth + 1);
  }
});
for (const element of all(".scroll, .scroll img, .tree")) overflow.observe(element);

// The marked words of a sentence with a little of what surrounds them. Spans count code points.
function markedWords(sentence, spans) {
  const letters = [...sentence.textContent], context = 22, quote = document.createElement("q");
  const between = (start, stop) => {
    const text = letters.slice(start, stop).join("");
    if (stop - start <= 2 * context) return text;
    const head = start ? letters.slice(start, start + context).join("").replace(/\s\S*$/, "") : "";
    const tail = letters.slice(stop - context, stop).join("").replace(/^\S*\s/, "");
    return `${head} … ${stop < letters.length ? tail : ""}`;
  };
  let done = 0;
  for (const [start, stop] of spans) {
    if (stop <= done) continue;
    const mark = document.createElement("mark"), first = Math.max(start, done);
    const words = letters.slice(first, stop).join("");
    mark.className = "slot";
    mark.textContent = words.length > 90 ? words.replace(/^(.{30}\S*) .* (.{25,})$/u, "$1 … $2") : words;
    quote.append(between(done, first), mark);
    done = stop;
  }
  quote.append(between(done, letters.length));
  return quote;
}

for (const reading of all("div.reading")) {
  const note = reading.querySelector(".why"), readings = JSON.parse(reading.dataset.readings);
  choosable(all(".sentence", reading), "aria-current", (sentence) => {
    const title = document.createElement("b");
    title.textContent = sentence.dataset.title;
    const reasons = JSON.parse(sentence.dataset.why).map(([share, index, spans]) => {
      const reason = document.createElement("p"), number = document.createElement("strong");
      number.textContent = share;
      reason.append(number, ` ${readings[index]}`);
      if (spans.length) reason.append(markedWords(sentence, spans));
      return reason;
    });
    note.replaceChildren(title, ...reasons);
  });
}

for (const sentence of all(".sentence")) sentence.addEventListener("click", () => remember(sentence.id));

// The table has a column for every label. Each cell lists the columns that it is shown to be above.
for (const table of all("table.two")) {
  const pickers = all("#pair select"), [heading, ...rows] = table.rows;
  const show = () => {
    const pair = pickers.map((picker) => picker.selectedIndex);
    const [one, other] = pair.map((at) => heading.cells[at + 1].dataset.voice);
    for (const row of table.rows) all(".n", row).forEach((cell, at) => (cell.hidden = !pair.includes(at)));
    for (const row of rows) {
      const higher = pair.find((at, side) => row.cells[at + 1].dataset.above.split(" ").includes(`${pair[1 - side]}`));
      const otherwise = one && one === other && pair[0] !== pair[1] ? "unclear" : "not tested";
      row.lastElementChild.textContent = heading.cells[higher + 1]?.textContent ?? otherwise;
      row.classList.toggle("ours", higher !== undefined);
    }
  };
  for (const picker of pickers) picker.addEventListener("change", show);
  show();
}

addEventListener("hashchange", followAddress);
followAddress();

let quiet;
function announce(message) {
  const status = document.getElementById("status");
  status.textContent = message;
  clearTimeout(quiet);
  quiet = setTimeout(() => (status.textContent = ""), 2000);
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    announce("Copied");
  } catch {
    announce("The browser does not allow copying here");
  }
}

for (const button of all("[data-copy]")) {
  button.addEventListener("click", () => {
    copy(button.dataset.copy || button.closest(".notation").querySelector("code").textContent);
  });
}

for (const button of all("[data-save]")) {
  button.addEventListener("click", () => {
    const tree = button.closest(".card").querySelector(".tree svg");
    const link = document.createElement("a");
    link.href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(tree))}`;
    const code = button.closest(".notation").querySelector("code").textContent;
    const label = button.closest("[role=tabpanel]") ? shownName.slice(0, 30) : "";
    const name = `${label} ${code}`.match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 60) ?? "tree";
    // Trees may differ only in their brackets or marks, so the number keeps the names apart.
    link.download = `fragment-${all("[data-save]").indexOf(button) + 1}-${name}.svg`;
    link.click();
  });
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  delete document.body.dataset.printing;
});
