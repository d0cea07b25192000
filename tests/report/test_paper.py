"""The figures and tables in a two-column article."""

import re
import shutil
import subprocess

import pytest

from htkwrap.report.build import build_report
from tests.report.simulate import small, speakers

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
COLUMN, PAGE = 229.5, 469  # in TeX's points, in LaTeX's two-column article


def compiled(folder, body):
    """The log of an article."""
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    return done.stdout


@needs_latex
@pytest.mark.parametrize("layout", ["", r"\onecolumn"], ids=["column", "page"])
def test_every_table_fits(paper_run, hostile_run, planted_run, tmp_path, layout):
    files = [path for run in (paper_run, hostile_run, planted_run) for path in run.glob("tables/*.tex")]
    body = "\n\n".join(path.read_text(encoding="utf-8") for path in files).replace("日本語", "")
    assert not re.findall("Overfull.*", compiled(tmp_path, f"{layout}\n{body}"))


@needs_latex
def test_figures_and_the_papers_tables_fit_as_floats(paper_run, tmp_path):
    floats = [
        rf"\begin{{figure{star}}}\includegraphics[width=\linewidth]{{{path}}}\end{{figure{star}}}"
        for star, folder in (("", "figures/column"), ("*", "figures"))
        for path in paper_run.glob(f"{folder}/*.pdf")
    ]
    floats += [
        rf"\begin{{table{star}}}\centering\input{{{path}}}\end{{table{star}}}"
        for star in ("", "*")
        for path in paper_run.glob("tables/table-*.tex")
    ]
    assert not re.findall("Overfull.*|Float too large.*", compiled(tmp_path, r"\clearpage".join(floats)))


@pytest.mark.parametrize(("folder", "line"), [("figures/column", COLUMN), ("figures", PAGE)])
def test_text_in_figures_is_at_least_seven_points_on_their_line(paper_run, folder, line):
    files = list(paper_run.glob(f"{folder}/*.svg"))
    assert len(files) == 7
    for svg in (path.read_text(encoding="utf-8") for path in files):
        width = float(re.search(r'<svg[^>]* width="([\d.]+)pt"', svg)[1])
        sizes = [float(size) for size in re.findall(r"font(?:-size)?: ([\d.]+)px", svg)]
        assert min(sizes) * line / width >= 7


@needs_latex
@pytest.mark.usefixtures("undrawn")
def test_table_3_of_twelve_speakers_fits_in_a_column(tmp_path):
    build_report(small(speakers=speakers(12), sizes=()).write(tmp_path))
    body = r"\begin{table}\input{tables/table-3-phonemes.tex}\caption{Phonemes}\end{table}"
    assert not re.findall("Overfull.*|Float too large.*", compiled(tmp_path, body))


def test_figures_for_a_column_are_kept_up_to_date_once_they_are_asked_for(tmp_path):
    figure = tmp_path / "figures" / "column" / "figure-2-speakers.pdf"
    build_report(small(sizes=()).write(tmp_path), column_figures=True)
    figure.unlink()
    build_report(tmp_path)
    assert figure.is_file()
