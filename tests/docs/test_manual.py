"""The manual stays true: its examples run, its recipes are valid and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
import yaml
from click.testing import CliRunner

import htkwrap
from htkwrap.cli import main
from tests.docs import desk, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
ONLY_PARSED = ("htkwrap landmarks", "htkwrap viewers serve", "htkwrap viewers read", "--scheduler")
"""These need a real face, a person or a cluster, and have tests of their own."""


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


def examples(page):
    """In order: each Python block, and each htkwrap command with the output that the page shows for it."""
    for language, text in blocks(page, "", "sh", "python"):
        if language == "python":
            yield "python", text, ""
        for prompt, command, shown in re.findall(r"^(\$ )?(htkwrap .*)\n(?=(.*))", text * (language != "python"), re.M):
            yield "shell", command, shown if prompt and shown.startswith("H=") else ""


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if list(find(page))], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    desk.lay_out(folder := tmp_path_factory.mktemp("desk"))
    return folder


def parse(command, arguments):
    if isinstance(command, click.Group):
        return parse(command.get_command(click.Context(command), arguments[0]), arguments[1:])
    return command.make_context(command.name, arguments)


@pages_with(examples)
def test_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "desk"))
    if page.name == "viewers.md":
        Path("recipe.yaml").write_text(yaml.safe_dump(desk.VIEWERS))
    for kind, text, shown in examples(page):
        if kind == "python":
            exec(text, {})
            continue
        words = shlex.split(text, comments=True)[1:]
        arguments = [str(path) for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])]
        if any(part in text.partition("#")[0] for part in ONLY_PARSED):
            assert parse(main, arguments).params
            continue
        if arguments[0] == "init":
            Path(arguments[1]).unlink(missing_ok=True)
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"{text}\n{result.output}"
        assert shown in result.output
        if arguments[0] == "init":
            from_video = htkwrap.load_recipe(arguments[1]).corpus.video
            desk.write_recipe(Path(arguments[1]), desk.VIDEO if from_video else desk.FEATURES)


@pages_with(lambda page: blocks(page, "yaml"))
def test_recipes_are_valid(page):
    for _, text in blocks(page, "yaml"):
        if "jobqueue:" not in text:
            assert htkwrap.load_recipe({"corpus": {}} | yaml.safe_load(text)).study


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], name


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []


def test_the_recipe_reference_is_the_schemas():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run: python -m tests.docs.reference"
