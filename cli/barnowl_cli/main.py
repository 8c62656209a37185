"""The `barnowl` command: the table of subcommands, and the one place where errors become messages."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from barnowl.errors import InputError

COMMANDS = {
    "demo": ("simulation:demo", "Watch a simulated night search on the map."),
    "replay": ("replay:replay", "Run a recorded flight, or loose files, through the payload."),
    "detect": ("thermal:detect", "Find people in thermal images or videos."),
    "listen": ("sound:listen", "Find calls and whistles in recordings."),
    "fly": ("flight:fly", "Run the payload on the aircraft."),
    "check": ("flight:check", "Check the payload before a flight."),
    "calibrate": ("flight:calibrate", "Measure focal length and mount angles from a recording."),
    "ground": ("ground:ground", "Run the broker and the map."),
    "pair": ("pair:pair", "Write the credentials for one aircraft."),
    "import": ("ground:import_recording", "Add an aircraft's recording to an incident."),
    "export": ("export:export", "Write an incident as GeoJSON, GPX, KML, CSV or a report."),
    "plan": ("plan:plan", "Plan a search mission over an area."),
    "sim": ("simulation:sim", "Fly a scenario file, or many seeded searches."),
    "classify": ("classify:classify", "Label aircraft or vessel sounds in recordings."),
    "watch": ("classify:watch", "Listen for helicopters at the launch point."),
    "bench": ("bench:bench", "Time each stage of the payload on this machine."),
}
MODELS = {
    "thermal": ("thermal:{}", "The thermal person detector."),
    "sound": ("sound:{}", "The call and whistle detector."),
    "fusion": ("fusion:{}", "The two ResNeXts, DCA and the SVM."),
    "irbnet": ("classifiers:{}_irbnet", "IRBNet, for aircraft sounds."),
    "cnn-lstm": ("classifiers:{}_cnn_lstm", "The helicopter network."),
    "sae": ("classifiers:{}_sae", "The stacked autoencoder, for vessels."),
    "lofar": ("classifiers:{}_lofar", "LOFAR, GAN and LeNet, for vessels."),
}
EXTRA_OF_MODULE = {"pyaudio": "flight"} | dict.fromkeys(
    ["tensorflow", "keras", "sklearn", "huggingface_hub", "safetensors"], "train"
)


def build_app(words: Sequence[str] = ()) -> App:
    """The summaries let the list show with nothing imported. The command that `words` name has its own, fuller help."""
    app = App(
        name="barnowl",
        help="Find people from a drone by heat and sound.\n\nExample: barnowl demo",
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for order, (name, (target, summary)) in enumerate(COMMANDS.items()):
        app.command(f"barnowl_cli.{target}", name=name, help=None if name in words[:1] else summary, sort_key=order)
    for verb, summary in [("train", "Build and quantise a model."), ("evaluate", "Score a model on the test split.")]:
        group = App(name=verb, help=f"{summary}\n\nExample: barnowl {verb} thermal --data data")
        for name, (target, model_summary) in MODELS.items():
            group.command(
                f"barnowl_cli.{target.format(verb)}", name=name, help=None if name in words[1:2] else model_summary
            )
        app.command(group)
    return app


def _version() -> str:
    from importlib.metadata import version  # slow to import, and only --version needs it

    return version("barnowl")


def main() -> None:
    # Barnowl's matrices are small: spinning BLAS threads would only take cores from the other stages.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = sys.argv[1:]
    try:
        build_app(words)(words)
    except InputError as error:
        sys.exit(f"barnowl: {error}")
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        sys.exit(f"barnowl: {error.filename}: {error.strerror}" if error.filename else f"barnowl: {error}")
    except ModuleNotFoundError as error:
        if error.name not in EXTRA_OF_MODULE:
            raise
        extra = EXTRA_OF_MODULE[error.name]
        sys.exit(f'barnowl: this needs {error.name}; in the checkout, run pip install ".[{extra}]"')
