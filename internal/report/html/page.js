"use strict";
const root = document.documentElement;
root.classList.add("js");

addEventListener("DOMContentLoaded", () => {
  const one = (selector, within = document) => within.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  one("#theme").onclick = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  };

  const query = one("#query");
  if (!query) return;

  // Only a page of each list is laid out, so a run of any size answers at once.
  const pageSize = 100;
  const lists = all(".tests").map((section) => ({
    section,
    more: one(".more", section),
    tests: all(".test", section).map((element) => ({ element, seconds: Number(element.dataset.seconds) })),
    matches: [],
    shown: [],
  }));

  function show(list, count) {
    for (const test of list.shown) test.element.classList.remove("shown");
    list.shown = list.matches.slice(0, count);
    for (const test of list.shown) test.element.classList.add("shown");
    // The order of the elements is also that of the Tab key.
    const elements = list.shown.map((test) => test.element);
    if (elements.some((element, i) => i > 0 && element.compareDocumentPosition(elements[i - 1]) & Node.DOCUMENT_POSITION_FOLLOWING)) {
      one(".card", list.section).prepend(...elements);
    }
    const left = list.matches.length - list.shown.length;
    list.section.hidden = list.matches.length === 0;
    list.more.hidden = left === 0;
    list.more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  }

  function filter() {
    const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
    const verdict = one("[name=verdict]:checked").value;
    const holds = (test, word) => (test.text ??= test.element.textContent.toLowerCase()).includes(word);
    let found = 0;
    for (const list of lists) {
      list.matches = list.tests.filter((test) => (!verdict || test.element.classList.contains(verdict)) && words.every((word) => holds(test, word)));
      if (one("#slowest").checked) list.matches.sort((a, b) => b.seconds - a.seconds);
      found += list.matches.length;
      show(list, pageSize);
    }
    one("#found").textContent = words.length || verdict ? `${found.toLocaleString("en")} ${found === 1 ? "test matches" : "tests match"}.` : "";
  }

  function clear() {
    query.value = "";
    one("[name=verdict]").checked = true;
    filter();
  }

  const rowOf = (element) => one(":scope > summary", element) ?? element;

  function showMore(list) {
    const next = list.matches[list.shown.length];
    show(list, 2 * list.shown.length);
    rowOf(next.element).focus();
  }

  function move(step) {
    const current = document.activeElement.closest(".test");
    const ended = lists.find((list) => list.shown.at(-1)?.element === current && !list.more.hidden);
    if (step > 0 && ended) return showMore(ended);
    const shown = all(".test.shown");
    const next = current ? shown[shown.indexOf(current) + step] : shown[0];
    if (next) rowOf(next).focus();
  }

  // The address may name a test, as in report.html#t12.
  function reveal() {
    const element = document.getElementById(location.hash.slice(1));
    if (!element?.matches(".test")) return;
    if (!element.matches(".shown")) {
      clear();
      const list = lists.find(({ section }) => section.contains(element));
      show(list, Math.max(list.matches.findIndex((test) => test.element === element) + 1, pageSize));
    }
    element.open = true;
    rowOf(element).focus();
  }

  // The call graph shows only the finding that is pointed at.
  function spotlight(event) {
    for (const part of all(".dim")) part.classList.remove("dim");
    const finding = event.target.closest(".finding");
    if (!finding) return;
    for (const part of all("[data-findings]", finding.closest(".search"))) {
      part.classList.toggle("dim", !part.dataset.findings.split(",").includes(finding.dataset.finding));
    }
  }

  addEventListener("keydown", (event) => {
    const keys = event.target === query
      ? { Enter: () => move(1), ArrowDown: () => move(1), Escape: clear }
      : { "/": () => { query.focus(); query.select(); }, j: () => move(1), k: () => move(-1), Escape: clear };
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
  // What matters most in a log is at its end.
  addEventListener("toggle", ({ target }) => target.matches(".log") && one("pre", target).scrollTo(0, 1e9), true);
  addEventListener("hashchange", reveal);
  addEventListener("load", () => setTimeout(reveal)); // after the browser's own jump, which takes the focus away
  document.body.addEventListener("focusin", spotlight);
  document.body.addEventListener("pointerover", spotlight);
  one("search").addEventListener("input", filter);
  for (const list of lists) list.more.onclick = () => showMore(list);
  filter();
});
