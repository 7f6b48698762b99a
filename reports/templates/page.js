const words = new Intl.Collator("en", { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = (a, b) => {
    if (!("value" in a.dataset)) return sign * words.compare(a.textContent, b.textContent);
    const [x, y] = [a.dataset.value, b.dataset.value];
    return x && y ? sign * (x - y) : !x - !y; // missing values stay last
  };
  const column = header.cellIndex;
  body.append(...[...body.rows].sort((a, b) => order(a.cells[column], b.cells[column])));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

let unpacked;
function everything() {
  if (!unpacked) {
    const text = atob(document.getElementById("packed").textContent);
    const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked = new Response(stream).json();
  }
  return unpacked;
}

const shown = document.getElementById("shown");
const rows = [...document.querySelectorAll("#table-results tbody tr")];

async function show(row) {
  const { style, templates, results } = await everything();
  const result = results[row.dataset.row];
  const figures = await Promise.all(
    Object.entries(result.figures).map(async ([kind, data]) => {
      const figure = element("figure");
      const spec = structuredClone({ ...templates[kind], ...data, config: style });
      await vegaEmbed(figure, spec, { renderer: "svg", actions: false, mode: "vega-lite" });
      return figure;
    }),
  );
  const line = (cells, place) => element("tr", ...cells.map((cell) => element(place ? "td" : "th", cell)));
  shown.querySelector("h3").textContent = result.title;
  shown.querySelector(".gallery").replaceChildren(...figures);
  shown.querySelector(".tables").replaceChildren(...result.tables.map((lines) => element("table", ...lines.map(line))));
  shown.querySelector(".notes").replaceChildren(...result.notes.map((note) => element("li", note)));
  rows[shown.dataset.row].ariaCurrent = null;
  shown.dataset.row = row.dataset.row;
  row.ariaCurrent = "true";
}

for (const header of document.querySelectorAll(".sortable th")) header.onclick = () => sortBy(header);
for (const row of rows) {
  row.onclick = () => show(row);
  row.onkeydown = (event) => event.key === "Enter" && show(row);
}
rows[shown.dataset.row].ariaCurrent = "true";

const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
document.getElementById("filter").oninput = ({ target }) => {
  const terms = target.value.toLowerCase().split(/\s+/);
  rows.forEach((row, place) => (row.hidden = !terms.every((term) => texts[place].includes(term))));
};
