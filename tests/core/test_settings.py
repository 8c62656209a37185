import pytest

from barnowl.errors import InputError
from barnowl.settings import Settings, load_settings

CLEAN = 'aircraft = "owl-2"\n[lens]\nfocal_mm = 6.8\n[geolocation]\nterrain = "hills.tif"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "barnowl.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path)

    return load


def test_a_file_saved_by_notepad_reads_as_a_clean_one(load, tmp_path):
    settings = load("\ufeff" + CLEAN.replace("\n", "\r\n"))
    assert settings == load(CLEAN)
    assert settings.lens.require_focal_px() == pytest.approx(566.67, abs=0.01)
    assert settings.geolocation.terrain == tmp_path / "hills.tif"


def test_an_empty_file_gives_the_defaults(load):
    assert load("") == Settings()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[lens]\nfocal_m = 4", "no setting 'focal_m'; did you mean 'focal_mm'"),
        ("focal_mm = 4", r"did you mean 'focal_mm' under \[lens\]"),
        ("[Lens]\nfocal_mm = 4", "did you mean 'lens'"),
        ("[lens]\nfocal_mm = 6,8", "line 2.*decimal point"),
        ("[lens]\nfocal_mm = 400", "lens.focal_mm = 400.*less than or equal to 100"),
        ("[lens]\nfocal_mm = nan", "lens.focal_mm = nan"),
        ("[lens]\nfocal_mm = true", "focal_mm is not a switch"),
        ("[lens]\nfocal_mm = 4\nfocal_px = 333", "not both"),
        ('aircraft = "owl/#"', "aircraft = 'owl/#'"),
        ("aircraft = \u201cowl\u201d", "straight quotes"),
        ("version = 2", "upgrade Barnowl"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(InputError, match=f"barnowl.toml.*{cause}"):
        load(text)


def test_there_is_no_default_lens():
    with pytest.raises(InputError, match="the lens is not set"):
        Settings().lens.require_focal_px()
