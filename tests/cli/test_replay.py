import cv2
import numpy as np
import pytest
import soundfile

from barnowl.geodesy import LocalFrame, distance_and_bearing
from barnowl_ground.store import IncidentStore
from barnowl_sim import sounds
from barnowl_sim.bodies import render_body
from tests.sim.lane import json_lines

FRAME = LocalFrame(-33.9, 151.2)
PERSON_IN_THE_FIELD = (48.335599, 14.326308)


def metres_from(contact, lat_lon_deg):
    return distance_and_bearing((contact["lat"], contact["lon"]), lat_lon_deg)[0]


@pytest.fixture
def pass_east(tmp_path):
    """Twelve frames a metre apart, at 10 cm a pixel, flying east. Someone lies 3 m north of the origin."""
    rng = np.random.default_rng(0)
    ground = rng.normal(70, 2, (400, 256))
    body = render_body(rng, "lying", 0.1, "light")
    rows, columns = body.alpha.shape
    ground[200 - rows // 2 :, 98 - columns // 2 :][:rows, :columns] += 150 * body.warmth * body.alpha
    frames = [ground[164 - 10 * index :][:192].astype(np.uint8) for index in range(12)]
    places = [FRAME.to_degrees(index - 6, 0) for index in range(12)]
    (tmp_path / "images").mkdir()
    table = ["file,time,lat,lon,height_m,heading_deg"]
    for index, (frame, (lat, lon)) in enumerate(zip(frames, places, strict=True)):
        cv2.imwrite(tmp_path / "images" / f"frame{index}.png", frame)
        table.append(f"frame{index}.png,{index / 5},{lat},{lon},30,90")
    (tmp_path / "poses.csv").write_text("\n".join(table))
    return frames, places


@pytest.fixture
def replay(barnowl):
    return lambda *arguments: barnowl("replay", "--headless", "--json", *arguments)


def test_images_and_poses_give_a_pin_and_a_second_replay_adds_nothing(pass_east, replay, tmp_path):
    for _ in range(2):
        result = replay("--thermal", "images", "--telemetry", "poses.csv", "--focal-px", 300, "--out", "night")
    (contact,) = json_lines(result)
    assert metres_from(contact, FRAME.to_degrees(0, 3)) < 0.5
    assert "Missing: microphone" in result.stderr
    with IncidentStore(tmp_path / "night") as store:
        assert len(store.contacts()) == 1


def test_a_dji_video_finds_its_subtitles(pass_east, replay, tmp_path):
    video, cues = cv2.VideoWriter(tmp_path / "DJI_0001_T.MP4", cv2.VideoWriter.fourcc(*"mp4v"), 5, (256, 192)), []
    for index, (frame, (lat, lon)) in enumerate(zip(*pass_east, strict=True)):
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
        at = f"00:00:0{index / 5:.3f}".replace(".", ",")
        pose = f"[latitude: {lat}] [longitude: {lon}] [rel_alt: 30 abs_alt: 70] [gb_yaw: 90 gb_pitch: -90 gb_roll: 0]"
        cues.append(f"{index + 1}\n{at} --> {at}\n{pose}\n")
    video.release()
    (tmp_path / "DJI_0001_T.SRT").write_text("\n".join(cues))
    (contact,) = json_lines(replay("--thermal", "DJI_0001_T.MP4", "--focal-px", 300))
    assert metres_from(contact, FRAME.to_degrees(0, 3)) < 0.5


def test_with_no_telemetry_what_is_seen_and_heard_is_reported_without_a_position(pass_east, replay, tmp_path):
    rng = np.random.default_rng(0)
    sound, blasts = sounds.synthesise_rotors(rng, 10), sounds.synthesise_whistle(rng)
    sound[80_000:][: len(blasts)] += blasts
    soundfile.write(tmp_path / "sound.wav", np.repeat(sound, 3)[:, None] * [0.1, 0.1], 48_000)
    contacts = json_lines(replay("--thermal", "images", "--fps", 5, "--audio", "sound.wav"))
    assert sorted((contact["evidence"], contact["lat"]) for contact in contacts) == [("heat", None), ("sound", None)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either"),
        (["--thermal", "images", "--telemetry", "poses.csv"], "--focal-px is needed"),
        (["--thermal", "images", "--telemetry", "poses.csv", "--focal-px", 4], "--focal-px"),
        (["--thermal", "images", "--telemetry", "missing.csv", "--focal-px", 300], "missing.csv"),
        (["--thermal", "images", "--fps", 5, "--thermal-start-s", 1_798_900_000], "a day at most"),
        (["images"], "images"),
    ],
)
def test_a_mistake_gets_one_line(pass_east, refusal, arguments, cause):
    assert cause in refusal("replay", "--headless", "--json", *arguments)


@pytest.mark.data
@pytest.mark.parametrize("thermal", ["images", "video/flight_3fps.mp4"])
def test_the_real_flight_gives_one_pin_on_the_lying_person(data, replay, thermal):
    field = data / "thermal" / "aos_field"
    contacts = json_lines(replay("--thermal", field / thermal, "--telemetry", field / "poses.csv", "--focal-px", 526))
    assert [metres_from(contact, PERSON_IN_THE_FIELD) < 4 for contact in contacts].count(True) == 1
    assert metres_from(contacts[0], PERSON_IN_THE_FIELD) < 4
    assert len(contacts) <= 3
