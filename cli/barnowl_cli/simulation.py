"""`barnowl demo` and `barnowl sim`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from barnowl.errors import InputError
from barnowl_cli.options import Headless, Json

if TYPE_CHECKING:
    from barnowl_sim.study import Figures

Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31), help="Chooses the scene and its errors.")]
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=10_000))]
Out = Annotated[Path | None, Parameter(help="Keep the incident in this folder.")]
Speed = Annotated[float, Parameter(help="How many times faster than real time the map plays.")]


def demo(
    *, seed: Seed = 0, out: Out = None, speed: Speed = 2.0, headless: Headless = False, json: Json = False
) -> None:
    """Watch a simulated night search, flown through the real payload, broker and map.

    Example: barnowl demo --seed 7
    """
    from barnowl_cli.simulated_search import Showing, fly_scenario
    from barnowl_sim.scenario import shipped_scenario
    from barnowl_sim.scene.materials import Materials

    fly_scenario(shipped_scenario("demo"), seed, Materials(), Showing(out, speed, headless, json))


def sim(
    scenario: Path | None = None,
    /,
    *,
    seed: Seed = 0,
    data: Path | None = None,
    split: Literal["val", "test"] = "test",
    vehicle: str | None = None,
    record: Path | None = None,
    searches: Count = None,
    compare: Count = None,
    plot: Path | None = None,
    workers: Count = None,
    out: Out = None,
    speed: Speed = 2.0,
    headless: Headless = False,
    json: Json = False,
) -> None:
    """Fly a simulated search on the map, or many seeded searches for their statistics.

    Example: barnowl sim my-search.toml --searches 20

    Args:
        scenario: A scenario file (TOML). The default has four people in the open and one hidden who whistles.
        data: Build the scene from the recordings in this data folder, instead of synthesising it.
        split: The part of that data to use. Tune on val, and report on test.
        vehicle: A .tlog to follow, or the address of your own SITL, such as tcp:127.0.0.1:5762.
        record: Keep the flight as a recording, in this new folder.
        searches: Fly this many, from the seed on, with no map.
        compare: Also fly this many of the seeds with a closer look, and with the 9 and 13 mm lenses.
        plot: Draw those statistics in this PNG file.
        workers: How many searches fly at once. The default is one for each core.
    """
    from barnowl.settings.section import read_toml
    from barnowl_sim.scenario import Scenario, shipped_scenario

    chosen = read_toml(scenario, Scenario) if scenario else shipped_scenario("standard")
    if searches is None:
        from barnowl_cli.simulated_search import Showing, fly_scenario
        from barnowl_sim.study import materials_from

        if compare or plot or workers:
            raise InputError("--compare, --plot and --workers are for many searches; add --searches N")
        fly_scenario(chosen, seed, materials_from(data, split), Showing(out, speed, headless, json, record), vehicle)
        return
    if vehicle or record or out:
        raise InputError("--vehicle, --record and --out are for a single search; leave out --searches")
    if plot and (plot.suffix.lower() != ".png" or not plot.parent.is_dir()):
        raise InputError(f"--plot {plot}: give a .png file in a folder that exists")
    from barnowl_cli.output import with_progress
    from barnowl_sim.study import fly_trials, rows_of, trials_of

    seeds, compared_seeds = range(seed, seed + searches), range(seed, seed + (compare or 0))
    trials = trials_of(chosen, seeds, compared_seeds, data, split)
    rows = rows_of(with_progress(fly_trials(trials, workers), "Flying", len(trials)), seeds, compared_seeds)
    _print_study(rows, f"recorded data ({split} split)" if data else "synthetic scenes", as_json=json)
    if plot:
        from barnowl_sim.study_plot import plot_study

        plot_study(rows, plot)


def _print_study(rows: dict[str, Figures], scenes: str, *, as_json: bool) -> None:
    from barnowl_cli.output import print_rows

    if as_json:
        lines = [{"variant": name, "simulated": True, "scenes": scenes} | row for name, row in rows.items()]
    else:
        lines = [{"figure": key} | {name: row[key] for name, row in rows.items()} for key in rows["fused"]]
    print_rows(lines, as_json=as_json, title=f"Simulated searches on {scenes}")
