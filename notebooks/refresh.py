"""Run the notebooks given as arguments, and store their outputs in them."""

import sys
import tempfile

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def worth_storing(outputs):
    """Leave out widgets, what progress bars leave behind, and plain twins that name folders."""
    for output in outputs:
        data = output.get("data", {})
        if WIDGET not in data and data.get("text/plain") != "":
            if "text/html" in data:
                del data["text/plain"]
            yield output


for path in sys.argv[1:]:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        where = {"metadata": {"path": folder}}
        options = {"record_timing": False, "coalesce_streams": True}
        NotebookClient(notebook, resources=where, **options).execute()
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(worth_storing(cell.outputs))
    nbformat.write(notebook, path)
