import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl_onboard.sources.frames import count_frames, frame_files, read_frames, read_image
from barnowl_onboard.sources.polarity import settle_palettes
from barnowl_onboard.thermal.contrast import to_grey
from tests.onboard.thermal_scenes import people_at, write_video

COUNTS = people_at([(60, 50), (180, 130)])
GREY = to_grey(COUNTS)


def likeness(pixels):
    return np.corrcoef(pixels.ravel(), GREY.ravel())[0, 1]


@pytest.mark.parametrize("name", ["a.tif", "a.TIFF", "a.png", "a.pgm", "søk 1.png"])
def test_sixteen_bit_images_keep_their_counts(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(cv2.imencode(path.suffix, COUNTS)[1].tobytes())
    assert np.array_equal(read_image(path), COUNTS)


def test_sixteen_bit_video_keeps_its_counts(tmp_path):
    frames = list(read_frames(write_video(tmp_path / "raw.mkv", [COUNTS] * 3, "FFV1")))
    assert [np.array_equal(frame.pixels, COUNTS) for frame in frames] == [True] * 3


def test_temperatures_with_gaps_give_the_same_picture(tmp_path):
    celsius = COUNTS.astype(np.float32) / 40 - 155
    celsius[0, 0] = np.nan
    np.save(tmp_path / "a.npy", celsius)
    cv2.imwrite(str(tmp_path / "a.tif"), celsius)
    assert [likeness(to_grey(frame.pixels)) > 0.999 for frame in read_frames(tmp_path)] == [True, True]


def test_stacks_give_every_frame(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([COUNTS] * 3))
    cv2.imwritemulti(str(tmp_path / "b.tif"), [COUNTS] * 2)
    assert [frame.index for frame in read_frames(tmp_path)] == [0, 1, 2, 3, 4]
    assert count_frames(tmp_path) == 5


@pytest.mark.parametrize("name", ["INFERNO", "HOT", "MAGMA", "PLASMA", "VIRIDIS", "JET", "TURBO", "BONE"])
def test_false_colour_video_becomes_white_hot(tmp_path, name):
    coloured = cv2.applyColorMap(GREY, getattr(cv2, f"COLORMAP_{name}"))
    assert likeness(read_image(write_video(tmp_path / "a.mp4", [coloured] * 2))) > 0.95


def test_red_hot_keeps_the_hottest_things_brightest(tmp_path):
    coloured = np.dstack([GREY] * 3)
    coloured[GREY > 150] = 0, 0, 220
    cv2.imwrite(str(tmp_path / "a.png"), coloured)
    assert read_image(tmp_path / "a.png")[GREY > 150].min() > 150


def test_black_hot_is_recognised_for_each_video_and_said(tmp_path, caplog):
    files = [write_video(tmp_path / name, [grey] * 4) for name, grey in (("w.mp4", GREY), ("b.mp4", ~GREY))]
    assert [palette for _, palette in settle_palettes(files, "auto")] == ["auto", "black-hot"]
    assert "b.mp4: read as black-hot" in caplog.text
    assert likeness(read_image(files[1], "black-hot")) > 0.98
    assert [palette for _, palette in settle_palettes(files, "white-hot")] == ["white-hot"] * 2


def test_empty_ground_stays_white_hot(tmp_path):
    video = write_video(tmp_path / "a.mp4", [to_grey(people_at([], seed)) for seed in range(20)])
    assert list(settle_palettes([video], "auto")) == [(video, "auto")]


@pytest.mark.parametrize(
    "names", [["frame2.png", "Frame10.png", "frame100.png"], ["1.25.png", "1.5.png", "10.0.png"], ["9.jpg", "10.jpg"]]
)
def test_folders_are_read_in_natural_order(tmp_path, names):
    for name in [*names, "._frame1.png", "Thumbs.db"]:
        (tmp_path / name).touch()
    assert [file.name for file in frame_files(tmp_path)] == names


def test_video_frames_carry_their_times(tmp_path):
    frames = read_frames(write_video(tmp_path / "a.mp4", [GREY] * 4, rate_hz=5))
    assert [frame.offset_s for frame in frames] == pytest.approx([0, 0.2, 0.4, 0.6])


def test_a_video_that_is_cut_off_says_so(tmp_path, caplog):
    video = write_video(tmp_path / "a.avi", [GREY] * 60, "MJPG")
    assert len(list(read_frames(video))) == 60
    assert not caplog.text
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert 20 < len(list(read_frames(video))) < 35
    assert "of its 6.0 s could be searched" in caplog.text


@pytest.mark.parametrize("side_px", [6_000, 30_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side_px):
    png = bytearray(cv2.imencode(".png", GREY)[1])
    png[16:24] = struct.pack(">II", side_px, side_px)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(InputError, match="25 megapixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.mp4", "a.npy"])
@pytest.mark.parametrize("content", [b"", b"not a picture", b"\x93NUMPY\x01\x00\x08\x00{'descr\n"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_image(tmp_path / name)


@given(suffix=st.sampled_from([".png", ".tif", ".bmp", ".pgm"]), at=st.integers(0, 150), junk=st.binary(max_size=4))
def test_a_spoilt_header_gives_a_frame_or_a_message(tmp_path_factory, suffix, at, junk):
    content = bytearray(cv2.imencode(suffix, GREY[:6, :6])[1])
    content[at : at + len(junk)] = junk
    path = tmp_path_factory.mktemp("spoilt") / f"a{suffix}"
    path.write_bytes(content)
    try:
        outcome = read_image(path).ndim == 2
    except InputError as error:
        outcome = path.name in str(error)
    assert outcome
