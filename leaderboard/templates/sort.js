// A header sorts its table: numbers from the highest, text from A, and the other way at the next click.
function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const cellOf = (row) => row.cells[header.cellIndex];
  const rows = [...body.rows];
  const numeric = rows.some((row) => "number" in cellOf(row).dataset);
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const isBlank = (row) => cellOf(row).textContent === "-";
  const order = (a, b) => (numeric ? a.dataset.number - b.dataset.number : a.textContent.localeCompare(b.textContent));
  rows.sort((a, b) => isBlank(a) - isBlank(b) || (descending ? -1 : 1) * order(cellOf(a), cellOf(b)));
  body.append(...rows);
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const header of document.querySelectorAll("thead th")) header.addEventListener("click", () => sortBy(header));
