// Small behaviours that any page asks for with a data attribute.

const all = (selector) => [...document.querySelectorAll(selector)];

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    dialog.showModal();
    dialog.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  }
  // data-needs="comment" makes that field required for this button alone.
  const button = target.closest("form button");
  for (const { dataset } of button?.form.querySelectorAll("[data-needs]") ?? []) {
    button.form.elements[dataset.needs].required = button.dataset.needs === dataset.needs;
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

document.addEventListener("change", ({ target }) => {
  if (target.name && target.form?.matches("[data-applies-itself]")) {
    // The page loads anew, so the keyboard's place has to be carried over.
    sessionStorage.setItem("focus", target.id);
    target.form.requestSubmit();
  }
});
document.getElementById(sessionStorage.getItem("focus"))?.focus();
sessionStorage.removeItem("focus");

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  // A second click is ignored, but not for good: a download or a stopped load leaves the page up.
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 6000);
});

const refused = document.querySelector("[data-refused]");
if (refused) {
  refused.closest("dialog")?.showModal();
  refused.closest("details")?.setAttribute("open", "");
  (refused.closest("form").querySelector("[aria-invalid]") ?? refused).focus();
}

// data-key="a" makes that key press the element. Shortcuts can be switched off (WCAG 2.1.4).
function isShortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const off = localStorage.getItem("shortcuts") === "off";
  return !(typing || modified || off || document.querySelector("dialog[open]"));
}

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  document.dispatchEvent(new CustomEvent("shortcut", { detail: event }));
  const target = all("[data-key]").find((element) => element.dataset.key === event.key);
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("textarea, [data-key-focuses]")) target.focus();
  else target.click();
});

for (const box of all("[data-shortcuts]")) {
  box.checked = localStorage.getItem("shortcuts") !== "off";
  box.onchange = () => localStorage.setItem("shortcuts", box.checked ? "on" : "off");
}
