for (const form of document.querySelectorAll("[data-confirm]")) {
  form.onsubmit = () => confirm(form.dataset.confirm);
}

const view = document.getElementById("view");
if (view) view.onchange = () => view.submit();

const projection = document.getElementById("projection");
if (projection) {
  // With ast, Vega interprets its expressions, so the page needs no eval.
  const options = { renderer: "svg", actions: false, mode: "vega-lite", ast: true };
  vegaEmbed(projection, JSON.parse(projection.dataset.figure), options);
}

const job = document.getElementById("job");
if (job) {
  // The server refuses these too, but it hangs up, and the form would be lost.
  job.onsubmit = () => {
    const files = [...job.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    const { mostBytes, mostFiles } = job.dataset;
    const formBytes = 100_000; // at most, for the other fields
    const fits = bytes + formBytes <= mostBytes && files.length <= mostFiles;
    const status = document.getElementById("status");
    status.className = fits ? "quiet" : "error";
    status.textContent = fits ? "Reading…" : `A job may have ${mostFiles} files, of ${mostBytes / 1e6} MB in all.`;
    status.scrollIntoView({ block: "nearest" });
    return fits;
  };
}
