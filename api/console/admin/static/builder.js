// What the form builder adds to its lists of rows.

const form = document.getElementById("builder");

// Enter would save a form that is half built. Among choices it goes on to the next one.
form.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || event.isComposing || !target.matches("input")) return;
  event.preventDefault();
  if (!target.matches("[data-enter-adds]") || !target.value) return;
  const next = target.closest("li").nextElementSibling;
  if (next) next.querySelector("[data-enter-adds]").focus();
  else target.closest("[data-rows]").querySelector("[data-adds-row]").click();
});

// A column of money is usually added up, and one of numbers usually is not.
form.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-kind]") || !target.closest("[data-rows=COLUMN]")) return;
  target.closest("li").querySelector("[data-total]").checked = target.value === "money";
});

// The preview can be filled in, so its pickers and totals have to work.
const preview = new MutationObserver(() => document.dispatchEvent(new Event("fields-added")));
preview.observe(document.getElementById("preview"), { childList: true });

// Typing has redrawn it already. Doing so again on leaving a label would wipe what is tried there.
form.addEventListener("change", (event) => event.target.type === "text" && event.stopPropagation(), true);
