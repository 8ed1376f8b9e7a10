"use strict";
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  const [x, y] = [a, b].map((text) => (text === "" ? NaN : Number(text)));
  if (isNaN(x) !== isNaN(y)) return isNaN(x) ? 1 : -1;
  return isNaN(x) ? collator.compare(a, b) : x - y;
}

for (const listing of document.querySelectorAll(".listing:has(table)")) {
  const body = listing.querySelector("tbody");
  const rows = [...body.rows];
  const search = listing.querySelector("input");
  const headings = [...listing.querySelectorAll("thead th")];
  const columns = [...(listing.closest(".findings")?.querySelectorAll(".blame button") ?? [])];
  let picked = null;

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word)) || (picked && row.dataset.column !== picked.value);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    const count = shown < rows.length ? `${shown} of ${rows.length}` : rows.length;
    listing.querySelector("output").textContent = `${count} listed`;
  };
  search.addEventListener("input", filter);
  filter();

  for (const button of columns) {
    button.addEventListener("click", () => {
      picked = picked === button ? null : button;
      for (const other of columns) other.setAttribute("aria-pressed", other === picked);
      filter();
      if (picked) listing.scrollIntoView({ block: "nearest" });
    });
  }

  headings.forEach((heading, place) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const key = (row) => row.cells[place].textContent.trim();
      body.append(...[...rows].sort((a, b) => sign * compare(key(a), key(b))));
    });
  });
}
