import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from barnowl import wire
from barnowl.errors import InputError
from barnowl.recording import Recording, RecordingWriter
from barnowl.recording.frames import decode_frame, encode_frame
from barnowl.records import Attitude, AudioBlock, Frame, GimbalAttitude, Position, Telemetry, Tick, VehicleStatus
from barnowl.settings import Settings

SETTINGS = Settings(aircraft="kestrel", lens={"focal_mm": 4}, geolocation={"terrain": "hills.tif"})
UTC_S = 1.8e9


def ground(seed, shape=(192, 256)):
    random = np.random.default_rng(seed)
    return (5000 + cv2.GaussianBlur(random.normal(0, 400, shape), (0, 0), 3) + random.normal(0, 3, shape)).astype(
        np.uint16
    )


def flight():
    for number in range(25):
        at_s = 100 + number / 25
        yield Frame(at_s, ground(number), usable=number != 3)
        yield AudioBlock(at_s, np.random.default_rng(number).uniform(-0.5, 0.5, 640).astype(np.float32))
        yield Attitude(at_s, 0.1, -0.2, number / 7)
        yield Position(at_s, 47.123456789, 8.5, 30.0, rangefinder_agl_m=29.5)
    yield GimbalAttitude(101, 0, -1.5, 1)
    yield VehicleStatus(101, UTC_S + 101, True, "AUTO", 80, (47.1, 8.5))
    yield Tick(101.1)


def note(number):
    return wire.Event(aircraft="kestrel", flight="0123abcd", number=number, utc_s=UTC_S, event="note", text="a\nb")


@pytest.fixture(scope="module")
def uncut(tmp_path_factory):
    """As a power cut straight after a sync leaves it: never closed."""
    folder = tmp_path_factory.mktemp("recording")
    with RecordingWriter(folder / "open", SETTINGS, "0123abcd", utc_at_zero_s=5.0) as writer:
        for sample in flight():
            writer.add(sample)
        for number in range(3):
            writer.add_message(note(number))
        writer.sync()
        return shutil.copytree(writer.folder, folder / "uncut")


@pytest.fixture
def copy(uncut, tmp_path):
    return shutil.copytree(uncut, tmp_path / "copy")


def test_everything_comes_back_in_order(uncut):
    recording = Recording(uncut)
    for written, read in zip(flight(), recording.samples(), strict=True):
        if isinstance(written, Frame):
            assert (read.at_s, read.usable, read.pixels.dtype) == (written.at_s, written.usable, np.uint16)
            assert np.std(read.pixels - written.pixels.astype(float)) < 3
        elif isinstance(written, AudioBlock):
            assert read.at_s == written.at_s
            assert np.abs(read.samples - written.samples).max() <= 2**-16
        else:
            assert read == written
    assert list(recording.messages()) == [note(0), note(1), note(2)]
    assert (recording.flight, recording.settings.lens, recording.damaged) == ("0123abcd", SETTINGS.lens, 0)
    assert recording.settings.geolocation.terrain == Path("hills.tif").absolute()


def test_no_table_with_secrets_is_kept(uncut):
    assert not {"link", "autopilot", "ground"} & json.loads((uncut / "recording.json").read_text())["settings"].keys()


@pytest.mark.parametrize("name", ["uncut", "open"])
def test_other_programs_read_the_sound_and_the_frames(uncut, name):
    sound, rate_hz = soundfile.read(uncut.parent / name / "sound.wav")
    assert (len(sound), rate_hz) == (16_000, 16_000)
    video = cv2.VideoCapture(str(uncut.parent / name / "frames.mjpeg"))
    assert sum(video.grab() for _ in range(30)) == 25


def test_frames_are_found_by_the_autopilots_utc(uncut):
    recording = Recording(uncut)
    assert [recording.frame_near(UTC_S + at_s) for at_s in (0, 100.39, 100.41, 999)] == [0, 10, 10, 24]
    assert recording.frame_times_s[10] == 100.4
    assert list(recording.telemetry()) == [sample for sample in flight() if isinstance(sample, Telemetry)]
    picture = cv2.imdecode(np.frombuffer(recording.frame_jpeg(10), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.corrcoef(picture.ravel(), ground(10).ravel())[0, 1] > 0.98


@pytest.mark.parametrize("name", ["samples.jsonl", "frames.mjpeg", "sound.wav", "messages.jsonl"])
@pytest.mark.parametrize("zeros", [0, 4096])
def test_a_power_cut_in_any_file_costs_only_its_end(copy, name, zeros):
    whole = (copy / name).read_bytes()
    (copy / name).write_bytes(whole[: len(whole) * 9 // 10 + 1] + bytes(zeros))
    recording = Recording(copy)
    samples = list(recording.samples())
    frames = [sample for sample in samples if isinstance(sample, Frame)]
    assert len(samples) >= 88
    assert len(list(recording.messages())) >= 2
    assert all(np.std(frame.pixels - ground(number).astype(float)) < 3 for number, frame in enumerate(frames))


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"version": 2}', "version 2.*upgrade"), ("", "recording.json"), ('{"version": 1}', "flight")],
)
def test_a_newer_or_broken_header_is_refused(copy, text, message):
    (copy / "recording.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Recording(copy)


def test_the_folder_of_all_flights_is_told_from_one_flight(copy):
    with pytest.raises(InputError, match=r"name one flight, such as .*copy"):
        Recording(copy.parent)


def test_a_recording_is_never_overwritten(copy):
    with pytest.raises(FileExistsError):
        RecordingWriter(copy, SETTINGS, "0123abcd", utc_at_zero_s=0)


def test_a_fire_in_view_leaves_a_faint_person_their_contrast():
    pixels = ground(0)
    pixels[90:96, 100:119] += 80
    pixels[10:30, 10:30] = 16_383
    error = decode_frame(*encode_frame(pixels, 85)) - pixels.astype(float)
    assert abs(error[90:96, 100:119].mean()) < 4
    assert error[40:].std() < 6


@given(arrays(np.uint16, (2, 2), elements=st.integers(0, 0xFFFF)))
def test_any_counts_come_back_in_their_order(levels):
    pixels = np.kron(levels, np.ones((8, 8), np.uint16))
    decoded = decode_frame(*encode_frame(pixels, 95))[::8, ::8].ravel()
    assert (decoded.min(), decoded.max()) == (levels.min(), levels.max())
    assert (np.diff(decoded[np.argsort(levels, axis=None)].astype(int)) >= 0).all()


def test_eight_bit_frames_stay_eight_bit():
    pixels = (ground(0) // 2 - 2380).astype(np.uint8)
    decoded = decode_frame(*encode_frame(pixels, 95))
    assert decoded.dtype == np.uint8
    assert np.std(decoded - pixels.astype(float)) < 2


@pytest.mark.parametrize(("shape", "keeps_all"), [((192, 256), True), ((384, 512), False)])
def test_even_pure_noise_stays_within_two_gb_an_hour(tmp_path, shape, keeps_all):
    noise = np.random.default_rng(0).integers(2**14, size=shape, dtype=np.uint16)
    sizes = []
    with RecordingWriter(tmp_path / "noise", SETTINGS, "0123abcd", utc_at_zero_s=0) as writer:
        for number in range(501):
            writer.add(Frame(number / 25, noise))
            writer.add(AudioBlock(number / 25, np.zeros(640, np.float32)))
            if number in (250, 500):
                writer.sync()
                sizes.append(sum(file.stat().st_size for file in writer.folder.iterdir()))
    assert (sizes[1] - sizes[0]) * 360 <= 2e9
    assert (len(Recording(writer.folder).frame_times_utc_s) == 501) == keeps_all


def test_on_the_ground_one_frame_a_second_is_kept(tmp_path):
    with RecordingWriter(tmp_path / "pad", SETTINGS, "0123abcd", utc_at_zero_s=0) as writer:
        for number in range(100):
            writer.add(VehicleStatus(number / 25, airborne=number >= 75))
            writer.add(Frame(number / 25, ground(0, (16, 16))))
    assert len(Recording(writer.folder).frame_times_utc_s) == 3 + 25
