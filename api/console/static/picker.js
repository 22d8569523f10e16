// Turns <input data-person> into a combobox that shows a name and posts an id.

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function search(text) {
  const answer = await fetch(`/console/people?${new URLSearchParams({ q: text })}`);
  return answer.ok && !answer.redirected ? answer.json() : [];
}

function enhance(input) {
  const posted = make("input", { type: "hidden", name: input.name, value: input.value });
  const list = make("ul", { id: `${input.id}-list`, role: "listbox", hidden: true });
  const frame = make("div", { className: "picker" });
  const focused = document.activeElement === input;
  let found = [];
  let active = 0;

  list.ariaLabel = input.labels[0]?.textContent;
  input.removeAttribute("name");
  input.setAttribute("aria-controls", list.id);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.replaceWith(frame);
  frame.append(input, posted, list);
  if (focused) input.focus();

  function show(open) {
    list.hidden = !open;
    input.ariaExpanded = String(open);
    [...list.children].forEach((option, at) => (option.ariaSelected = String(at === active)));
    if (open) input.setAttribute("aria-activedescendant", list.children[active].id);
    else input.removeAttribute("aria-activedescendant");
  }

  function post(id) {
    posted.value = id;
    posted.dispatchEvent(new Event("change", { bubbles: true }));
  }

  function choose(person) {
    input.value = person.name;
    show(false);
    post(person.id);
  }

  function option(person, at) {
    const item = make("li", { id: `${list.id}-${at}`, role: "option", textContent: person.name });
    const where = [person.department, person.location, person.id].filter(Boolean).join(" · ");
    item.append(make("small", { className: "muted", textContent: where }));
    item.onclick = () => choose(person);
    return item;
  }

  input.addEventListener("input", async () => {
    const text = (posted.value = input.value);
    if (!text.trim()) {
      show(false);
      return post("");
    }
    const people = await search(text);
    if (text !== input.value || document.activeElement !== input) return;
    [found, active] = [people, 0];
    const nobody = { id: `${list.id}-0`, role: "option", textContent: input.dataset.person };
    list.replaceChildren(...(found.length ? found.map(option) : [make("li", nobody)]));
    show(true);
  });

  input.addEventListener("keydown", (event) => {
    if (list.hidden) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      active = (active + step + found.length) % found.length;
      show(true);
    } else if (event.key === "Enter" && found.length) choose(found[active]);
    else if (event.key === "Escape") show(false);
    else return;
    event.preventDefault();
  });

  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("blur", () => {
    if (!list.hidden && found.length === 1) choose(found[0]);
    show(false);
  });

  const id = input.value;
  // A search finds only active people, so the page names anyone else.
  if (id && input.dataset.name) input.value = input.dataset.name;
  else if (id) {
    search(id).then(([first]) => {
      if (first?.id === id && input.value === id) input.value = first.name;
    });
  }
}

// A page that adds fields later sends this event.
const enhanceAll = () => document.querySelectorAll("input[data-person][name]").forEach(enhance);
document.addEventListener("fields-added", enhanceAll);
enhanceAll();
