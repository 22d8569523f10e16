// Choosing a condition's field brings that field's comparisons and kind of value.

function redrawRow({ target }) {
  const at = target.dataset.choosesSubject;
  if (!at) return;
  const places = [target.closest(".condition"), document];
  const blanks = places.flatMap((place) => [...place.querySelectorAll("template[data-subject]")]);
  const { innerHTML } = blanks.find((blank) => blank.dataset.subject === target.value);
  const part = target.closest(".clause").querySelector("[data-comparison]");
  // In ids, the template's full stop is written -2e.
  part.innerHTML = innerHTML.replace(/((?:name|data-when)=")ROW\./g, `$1${at}`).replaceAll("ROW-2e", at);
  document.dispatchEvent(new Event("fields-added"));
}

// Captured, so that the new fields are there for whatever else hears the change.
document.addEventListener("change", redrawRow, { capture: true });

// A field may have been chosen before this script arrived, or been restored by the Back button.
for (const select of document.querySelectorAll("[data-chooses-subject]")) {
  const drawn = select.querySelector("[selected]")?.value ?? "";
  if (select.value !== drawn) select.dispatchEvent(new Event("change", { bubbles: true }));
}
