for (const form of document.querySelectorAll("[data-confirm]")) {
  form.onsubmit = () => confirm(form.dataset.confirm);
}

const view = document.getElementById("view");
if (view) {
  for (const menu of view.querySelectorAll("select")) menu.onchange = () => view.submit();
  // After Back, a browser may restore the menus as they were left, over the earlier picture.
  addEventListener("pageshow", () => view.reset());
}

const projection = document.getElementById("projection");
if (projection) {
  const figure = JSON.parse(projection.dataset.figure);
  const room = document.querySelector("main").clientWidth;
  const legendWidth = 240;
  const axisWidth = 90;
  if (room < figure.width + legendWidth) {
    figure.width = figure.height = Math.min(figure.width, room - axisWidth);
    Object.assign(figure.config.legend, { orient: "bottom", columns: 3, labelLimit: 70 });
  }
  // With ast, Vega interprets its expressions, so the page needs no eval.
  vegaEmbed(projection, figure, { renderer: "svg", actions: false, mode: "vega-lite", ast: true });
}

const step = document.querySelector("form.step");
if (step) {
  const status = document.getElementById("status");
  addEventListener("pageshow", () => status.replaceChildren());
  // The server refuses these too, but it hangs up, and the form would be lost.
  step.onsubmit = () => {
    const files = [...step.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    const { mostBytes, mostFiles } = step.dataset;
    const formBytes = 100_000; // at most, for the other fields
    const fits = bytes + formBytes <= mostBytes && files.length <= mostFiles;
    status.className = fits ? "quiet" : "error";
    status.textContent = fits ? "Reading…" : `A job may have ${mostFiles} files, of ${mostBytes / 1e6} MB in all.`;
    if (!fits) status.scrollIntoView({ block: "nearest" });
    return fits;
  };
}
