// The labels to choose from: a key for each of a few, or a box that finds one among many.

import { fill, h, newId } from "../../dom.js";
import { count } from "../../words.js";

const [FEW, MOST_LISTED] = [9, 200];

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Those that hold every word: the very name first, then those that start with it, or with each word. */
function matching(names, query) {
  const [whole, words] = [plain(query), plain(query).split(" ")];
  const rank = (name, own = plain(name)) =>
    [name === query, own === whole, own.startsWith(whole), words.every((word) => ` ${own}`.includes(` ${word}`)), words.every((word) => own.includes(word))].indexOf(true);
  return names.map((name) => [rank(name), name]).filter(([at]) => at >= 0).sort((a, b) => a[0] - b[0]).map(([, name]) => name);
}

/** A class that is called 2 must not be on the key 3. */
function keysOf(names) {
  const own = names.map((name) => (name.length === 1 ? name.toLowerCase() : null));
  const digits = names.some((name) => /^\d+$/.test(name)) ? "abcdefghi" : "123456789";
  const free = [...digits, ..."xyz"].filter((key) => !own.includes(key));
  const isMostlyOwn = own.filter(Boolean).length >= names.length - 1 && new Set(own).size === names.length;
  return isMostlyOwn ? own.map((key) => key ?? free.at(-1)) : [...digits];
}

export function chooser(give) {
  const list = h("ul.found", { id: newId(), role: "listbox", "aria-label": "Labels" });
  const input = h("input", {
    type: "text", role: "combobox", "aria-label": "Find a label", "aria-controls": list.id, "aria-expanded": "true",
    autocomplete: "off", autocapitalize: "none", spellcheck: "false", enterkeyhint: "done", oninput: () => find(),
    // On a phone, the keyboard would cover the text.
    autofocus: matchMedia("(pointer: fine)").matches,
  });
  const [buttons, finder] = [h("div.choices-few"), h("div.finder", input, list)];
  let names = [], meanings = {}, keys = [], found = [], at = -1;
  const meaning = (name) => Object.hasOwn(meanings, name) && meanings[name] && h("small", meanings[name]);

  function find() {
    found = input.value.trim() ? matching(names, input.value) : names;
    const more = found.length - MOST_LISTED;
    fill(list, found.slice(0, MOST_LISTED).map((name) => h("li", { id: newId(), role: "option", onclick: () => give(name) }, name, meaning(name))),
      more > 0 && h("li.quiet", `Type to find the other ${count(more)}.`), !found.length && h("li.quiet", "No label has those letters."));
    list.scrollTop = 0;
    mark(input.value.trim() ? 0 : -1);
  }

  function mark(place) {
    at = Math.min(Math.max(place, -1), found.length - 1, MOST_LISTED - 1);
    [...list.children].forEach((item, own) => (item.ariaSelected = own === at));
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    if (at >= 0) list.children[at].scrollIntoView({ block: "nearest" });
  }

  return {
    element: h("div", buttons, finder),
    offer(item) {
      [names, meanings] = [item?.choices ?? [], item?.meanings ?? {}];
      keys = names.length <= FEW ? keysOf(names).slice(0, names.length) : [];
      finder.hidden = names.length <= FEW;
      fill(buttons, keys.map((key, own) => h("button", { type: "button", onclick: () => give(names[own]) }, h("kbd", { "aria-hidden": "true" }, key), " ", names[own], meaning(names[own]))));
      input.value = "";
      input.placeholder = `Type to find one of ${count(names.length)} labels`;
      find();
      if (input.autofocus) input.focus({ preventScroll: true });
    },
    /** Return what a key does, if anything. A letter goes to the box from anywhere. */
    actionOf({ key, target, isComposing }) {
      if (finder.hidden) return keys.includes(key.toLowerCase()) && (() => give(names[keys.indexOf(key.toLowerCase())]));
      if (target !== input) return void (key.length === 1 && key !== " " && input.focus());
      const enter = () => at >= 0 && give(found[at]);
      return !isComposing && { ArrowDown: () => mark(at + 1), ArrowUp: () => mark(at - 1), Enter: enter, Escape: () => ((input.value = ""), find()) }[key];
    },
  };
}
