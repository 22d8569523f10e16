// A table that is too wide for a phone becomes a list: each cell goes under its row, labelled.

const phone = matchMedia("(max-width: 40rem)");

function fit(frame) {
  frame.classList.remove("stacked");
  if (!phone.matches || frame.scrollWidth <= frame.clientWidth) return;
  const headings = [...frame.querySelectorAll("thead th")].map((th) => (th.querySelector(".unseen") ? "" : th.textContent));
  for (const cell of frame.querySelectorAll("tbody td")) cell.dataset.label = headings[cell.cellIndex] ?? "";
  frame.classList.add("stacked");
}

// A grid of controls keeps its columns, which are what its rows are compared by.
const fitAll = () => document.querySelectorAll(".table:not(:has(input, select))").forEach(fit);

addEventListener("resize", fitAll);
fitAll();
