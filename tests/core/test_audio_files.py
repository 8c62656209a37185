import numpy as np
import pytest
import soundfile

from barnowl import audio_files
from barnowl.audio_files import read_sound, stream_sound
from barnowl.errors import InputError
from barnowl.spectrogram import MOST_COLUMNS, TOP_HZ, spectrogram_plane


def tone(rate_hz, seconds=2.0, pitch_hz=1000):
    return (0.2 * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * rate_hz)) / rate_hz)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "rate_hz", "channels", "subtype"),
    [
        ("phone.wav", 8000, 1, "ULAW"),
        ("stereo.WAV", 48000, 2, "PCM_24"),
        ("array.wav", 16000, 6, "FLOAT"),
        ("studio.flac", 96000, 2, "PCM_16"),
        ("memo é.mp3", 44100, 2, "MPEG_LAYER_III"),
        ("message.ogg", 48000, 1, "OPUS"),
    ],
)
def test_any_format_gives_the_same_sound_in_blocks_or_whole(tmp_path, name, rate_hz, channels, subtype):
    path = tmp_path / name
    soundfile.write(path, np.tile(tone(rate_hz)[:, None], channels), rate_hz, subtype)
    streamed = np.concatenate(list(stream_sound(path, block_s=0.25)))
    np.testing.assert_allclose(streamed, read_sound(path), atol=1e-5)
    assert len(streamed) == 32000
    np.testing.assert_allclose(streamed[2000:-2000], tone(16000)[2000:-2000], atol=0.03)


def test_sound_on_the_second_channel_only_is_kept(tmp_path):
    soundfile.write(tmp_path / "right.wav", np.c_[0 * tone(16000), tone(16000)], 16000)
    np.testing.assert_allclose(read_sound(tmp_path / "right.wav"), tone(16000) / 2, atol=1e-4)


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    soundfile.write(tmp_path / "bad.wav", np.array([0.5, np.nan, np.inf, 1e30, -0.5]), 16000, "FLOAT")
    assert read_sound(tmp_path / "bad.wav").tolist() == [0.5, 0, 0, 0, -0.5]


def test_files_that_cannot_be_used_say_why(tmp_path, monkeypatch):
    (tmp_path / "memo.m4a").write_bytes(b"\0\0\0\x1cftypM4A " + bytes(200))
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 16000)
    soundfile.write(tmp_path / "slow.wav", np.zeros(1000), 10)
    soundfile.write(tmp_path / "long.wav", tone(16000, 6), 16000)
    soundfile.write(tmp_path / "cut.flac", tone(48000, 4), 48000)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:-9000])
    monkeypatch.setattr(audio_files, "LONGEST_WHOLE_S", 5)
    causes = {
        "memo.m4a": "ffmpeg",
        "empty.wav": "no sound",
        "slow.wav": "10 Hz",
        "long.wav": "limit",
        "cut.flac": "damaged after",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_sound(tmp_path / name)


def test_a_spectrogram_shows_a_brief_note_under_a_loud_hum_however_long_the_sound():
    sound = tone(16000, 100, 200) + np.random.default_rng(0).normal(0, 0.01, 1_600_000).astype(np.float32)
    sound[75 * 16000 :][:8000] += 0.1 * tone(16000, 0.5, 3000)
    plane, seconds, _ = spectrogram_plane(iter(np.array_split(sound, 37)))
    row, column = np.unravel_index(plane.argmax(), plane.shape)
    assert plane.shape[1] <= MOST_COLUMNS
    assert row / plane.shape[0] * TOP_HZ == pytest.approx(3000, abs=20)
    assert column / plane.shape[1] * seconds == pytest.approx(75.25, abs=0.4)
