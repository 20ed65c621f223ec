"""Bursts, gaps and old results: what must not pass for a present object."""

from dataclasses import replace

import numpy as np
import pytest

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.models.store import load_model
from eventclip_ros.pipeline.replay import Replay
from eventclip_ros.pipeline.sample import photos_of
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import Picture, Recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.robot import RobotSettings
from eventclip_ros.spec.sensor import Box
from eventclip_ros.spec.settings import RecognizerSettings, WindowerSettings
from support.bags import write_bag
from support.events import SMALL, chunks_of, in_order, random_events, shape_events, write_atis

SCENES = [shape_events(20_000, seconds=1.0, start_us=start_us) for start_us in (0, 4_000_000)]
CHUNKS = [chunk for events in SCENES for chunk in chunks_of(events, SMALL, range(400, 20_000, 400))]


@pytest.mark.parametrize("noise", [1, 3000])
@pytest.mark.parametrize("rate_hz", [10, 30])
def test_a_burst_gives_one_window_however_long_it_stays_in_view(noise, rate_hz):
    late = Events.of([0], [0], [0], [10**6])
    events = in_order(shape_events(9000, seconds=0.02), random_events(noise, start_us=1000), late)
    stage = Windower(WindowerSettings(rate_hz=rate_hz), Framing())
    ticks = list(stage.push(*chunks_of(events, SMALL)))
    assert sum(tick.scene == "moving" for tick in ticks) > 3
    assert sum(tick.window is not None for tick in ticks) == 1


@pytest.fixture(scope="module")
def said(tiny_backbone):
    model = load_model(RecognizerSettings(backbone=tiny_backbone, labels="a", style="relief"))

    def states_at(path, *times_s, **parameters):
        settings = RobotSettings.read(None, enter_confidence=1e-30, **parameters)
        list(replay := Replay(open_recording(path), model, settings))
        return [next(s.state for s in replay.spans if s.start_s <= t < s.end_s) for t in times_s]

    return states_at


def test_a_gap_in_a_bag_is_stale_unless_the_cameras_profile_allows_it(said, tmp_path):
    bag = write_bag(tmp_path / "bag", CHUNKS)
    assert said(bag, 0.9, 2, 3.9, 4.9) == ["recognized", "stale", "stale", "recognized"]
    assert said(bag, 2, 3, 4.9, max_silence_s=1) == ["idle", "stale", "recognized"]


def test_a_gap_in_a_file_or_with_signs_of_life_is_a_still_scene(said, tmp_path):
    beats_ns = range(0, 5 * 10**9, 10**8)
    bag = write_bag(tmp_path / "bag", CHUNKS, topics=["/cam/events"], notes=("/cam/imu", beats_ns))
    for path in (bag, write_atis(tmp_path / "a.bin", Events.join(SCENES))):
        assert said(path, 0.9, 2, 3.9, 4.9) == ["recognized", "idle", "idle", "recognized"]


def test_a_played_bag_keeps_its_gap():
    packets = Packetizer(start_ns=0).play(CHUNKS, keep_gaps=True)
    assert np.diff([packet.stamp_ns for packet in packets]).max() == pytest.approx(3e9, rel=0.01)


def test_pictures_show_nothing_outside_the_region_of_interest(caplog, tmp_path):
    tiles = np.random.default_rng(0).integers(256, size=(12, 16), dtype=np.uint8)
    pixels, region = tiles.repeat(4, 0).repeat(4, 1), Box(32, 0, 32, 48)
    recording = Recording(tmp_path, "test", lambda: iter(CHUNKS))

    def photos(pixels, region):
        shown = replace(recording, pictures=lambda: iter([Picture(0, 0, pixels.view)]))
        return photos_of(shown, Framing(), region)

    assert np.array_equal(photos(pixels, region)[0], photos(pixels[:, 32:], None)[0])
    assert photos(pixels.repeat(2, 0), region) == []
    assert "roi is set" in caplog.text
