// Lists whose rows are added, removed and moved on the page. The server reads them in page order.
//
// [data-rows="TOKEN"] holds an <ol> and a <template> of one row, whose names have TOKEN where its
// number goes. Rows are never renumbered, so a new one gets a number that no other has had.

let unused = Date.now() % 1e8;

const listOf = (element) => element.closest("[data-rows]");
const rowOf = (element) => element.closest("[data-rows] > ol > li");
const rowsOf = (list) => list.querySelector(":scope > ol");
const own = (list, selector) => [...list.querySelectorAll(selector)].filter((one) => listOf(one) === list);
const changed = (list) => ["input", "change"].forEach((name) => list.dispatchEvent(new Event(name, { bubbles: true })));

function addRow(list) {
  const html = list.querySelector(":scope > template").innerHTML;
  rowsOf(list).insertAdjacentHTML("beforeend", html.replaceAll(`${list.dataset.rows}.`, `${++unused}.`)
    .replaceAll(`${list.dataset.rows}-2e`, `${unused}-2e`));
  document.dispatchEvent(new Event("fields-added"));
  return rowsOf(list).lastElementChild;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-adds-row], [data-removes-row], [data-moves-row]");
  if (!button) return;
  const list = listOf(button);
  if ("addsRow" in button.dataset) {
    addRow(list).querySelector("input:not([type=hidden]), select, textarea").focus();
  } else if ("removesRow" in button.dataset) {
    rowOf(button).remove();
    own(list, "[data-adds-row]").forEach((add) => Object.assign(add, { disabled: false }).focus());
  } else {
    move(rowOf(button), Number(button.dataset.movesRow));
    button.scrollIntoView({ block: "nearest" });
  }
  changed(list);
});

// The neighbour is what moves, so the row keeps the focus and the pointer.
function move(row, step) {
  const neighbour = step < 0 ? row.previousElementSibling : row.nextElementSibling;
  if (!neighbour) return;
  row[step < 0 ? "after" : "before"](neighbour);
  const rows = [...row.parentElement.children];
  const status = document.querySelector("[data-says-place]");
  status.textContent = status.dataset.saysPlace.replace("{place}", rows.indexOf(row) + 1).replace("{count}", rows.length);
}

document.addEventListener("pointerdown", (event) => {
  const handle = event.target.closest("[data-drags-row]");
  if (!handle || event.button) return;
  event.preventDefault();
  const row = rowOf(handle);
  const middle = (other) => other.getBoundingClientRect().top + other.offsetHeight / 2;
  handle.setPointerCapture(event.pointerId);
  row.classList.add("dragged");
  handle.onpointermove = ({ clientY }) => {
    while (row.previousElementSibling && clientY < middle(row.previousElementSibling)) move(row, -1);
    while (row.nextElementSibling && clientY > middle(row.nextElementSibling)) move(row, 1);
  };
  handle.onlostpointercapture = () => {
    handle.onpointermove = null;
    row.classList.remove("dragged");
    changed(listOf(row));
  };
});

// The totals here are a guide while typing. The request's page adds them up exactly.
function refresh() {
  for (const list of document.querySelectorAll("[data-rows][data-most]")) {
    own(list, "[data-adds-row]")[0].disabled = rowsOf(list).children.length >= list.dataset.most;
  }
  for (const output of document.querySelectorAll("[data-total-of]")) {
    const { totalOf, locale, currency } = output.dataset;
    const cells = own(listOf(output), "[data-adds-to]").filter((cell) => cell.dataset.addsTo === totalOf);
    const sum = cells.reduce((sum, cell) => sum + (cell.valueAsNumber || 0), 0);
    const style = currency ? { style: "currency", currency } : { minimumFractionDigits: currency === "" ? 2 : 0 };
    const text = sum.toLocaleString(locale, { ...style, maximumFractionDigits: 6 });
    if (output.value !== text) output.value = text;
  }
}
document.addEventListener("input", refresh);
document.addEventListener("fields-added", refresh);
refresh();
