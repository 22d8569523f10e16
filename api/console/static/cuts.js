// The running total of an approver's cuts. It is a guide: the server adds them up exactly.

const cuts = document.querySelector("[data-cuts]");
const boxes = [...cuts.querySelectorAll("[data-stands-at]")];
const output = cuts.querySelector("output");
const approve = cuts.form.querySelector("[value=approve]");

function refresh() {
  const { locale, currency, total } = output.dataset;
  const less = boxes.map((box) => box.dataset.standsAt - box.valueAsNumber);
  const valid = boxes.every((box, index) => box.valueAsNumber >= 0 && less[index] >= 0);
  const style = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  const left = less.reduce((sum, cut) => sum - cut, Number(total));
  output.value = valid ? left.toLocaleString(locale, { ...style, maximumFractionDigits: 4, signDisplay: "negative" }) : "—";
  if (less.some((cut) => cut > 0)) approve.dataset.needs = "comment";
  else delete approve.dataset.needs;
}

// Enter, or a phone's Go key, would otherwise press Approve.
cuts.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  (boxes[boxes.indexOf(event.target) + 1] ?? cuts.form.elements.comment).focus();
});
cuts.addEventListener("input", refresh);
addEventListener("pageshow", refresh);
output.parentElement.hidden = false;
refresh();
