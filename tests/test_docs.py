"""The manual against the product."""

import io
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from rich.console import Console

from barnowl.settings import Settings
from barnowl.settings.section import Section
from barnowl_cli.main import COMMANDS, MODELS, build_app
from barnowl_sim.scenario import Scenario

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("firmware_config/*.md")])
ALL_COMMANDS = [*COMMANDS, *(f"{verb} {model}" for verb in ("train", "evaluate") for model in MODELS)]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def fenced(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def parse(line):
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
    return build_app().parse_args(words[1:], exit_on_error=False, print_error=False)[0]


def keys_of(section):
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from keys_of(field.annotation)
        else:
            yield name


def test_every_command_that_is_shown_is_accepted():
    blocks = [block.replace("\\\n", " ") for page in PAGES for block in fenced(page, "sh")]
    lines = [line for block in blocks for line in re.findall(r"^(?:\.venv/bin/)?(barnowl .*)", block, re.MULTILINE)]
    assert len(lines) > 20
    assert all(callable(parse(line)) for line in lines)


@pytest.mark.parametrize("command", ALL_COMMANDS)
def test_each_commands_help_has_an_example_that_is_accepted(command):
    console = Console(width=300, record=True, file=io.StringIO())
    build_app(command.split()).help_print(command, console=console)
    example = re.search(r"Example: (barnowl .*)", console.export_text())[1]
    assert example.startswith(f"barnowl {command}")
    assert callable(parse(example))


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_settings_file_that_is_shown_loads():
    shown = [(page.name, tomllib.loads(block)) for page in PAGES for block in fenced(page, "toml")]
    loaded = [(Scenario if name == "simulate.md" else Settings).model_validate(values) for name, values in shown]
    assert {type(values) for values in loaded} == {Scenario, Settings}


def test_every_setting_is_listed():
    listed = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE))
    assert listed == set(keys_of(Settings))
