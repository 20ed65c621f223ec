from dataclasses import replace

import numpy as np
import pytest

from eventclip_ros.events.events import Events
from eventclip_ros.events.packets.decoder import PacketDecoder
from eventclip_ros.events.packets.packetizer import Packetizer
from eventclip_ros.pipeline.windower import Windower
from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.spec.framing import Framing
from eventclip_ros.spec.settings import WindowerSettings
from eventclip_ros.support.errors import SettingError
from support.events import SMALL, all_events, chunks_of, shape_events

FRAMING = Framing(size=32)


def windows(chunks, **settings):
    stage = Windower(WindowerSettings(**settings), FRAMING)
    return [window for chunk in chunks if chunk for *_, window in stage.push(chunk) if window]


def contents(windows):
    return [(w.view.planes.tobytes(), w.events, w.t_last_us - w.t_first_us) for w in windows]


def test_a_real_bag_gives_the_same_windows_however_it_is_packed(data):
    chunks = list(open_recording(data / "recordings/evt3_vga").chunks())
    expected = contents(windows(chunks))
    assert len(expected) > 10
    assert contents(windows(chunks_of(all_events(chunks), chunks[0].sensor))) == expected
    packets = Packetizer(start_ns=0).play(chunks)
    assert contents(windows(map(PacketDecoder().decode, packets))) == expected


def test_each_pass_of_a_loop_gives_the_same_windows_in_a_new_epoch():
    chunks = chunks_of(shape_events(9000), SMALL, [3000])
    both = windows([*chunks, replace(chunks[0], restarted=True), chunks[1]])
    assert contents(both[:9]) == contents(both[9:])
    assert both[0].epoch != both[9].epoch


def test_the_stamp_is_the_last_events_time_on_the_headers_clock():
    (chunk,) = chunks_of(shape_events(9000, start_us=3_000_000), SMALL)
    window = windows([replace(chunk, stamp_ns=chunk.stamp_ns + 10**18, frame_id="left")])[0]
    assert (window.stamp_ns, window.frame_id) == (10**18 + window.t_last_us * 1000, "left")


def test_count_and_duration_are_options():
    chunks = chunks_of(shape_events(100_000), SMALL)
    assert {w.events for w in windows(chunks, events_per_window=1234)} == {1234}
    spans = [w.t_last_us - w.t_first_us for w in windows(chunks, duration_s=0.08)]
    assert np.allclose(spans, 80_000, atol=200)


def test_a_region_of_interest_hides_all_else():
    events = shape_events(90_000)
    inside = events[(events.x >= 10) & (events.x < 30) & (events.y >= 20)]
    seen = [contents(windows(chunks_of(e, SMALL), roi=(10, 20, 20, 28))) for e in (events, inside)]
    assert seen[0] == seen[1] != []
    with pytest.raises(SettingError, match=r"roi.*64x48"):
        windows(chunks_of(events, SMALL), roi=(60, 0, 10, 10))


def test_a_few_events_make_no_window():
    assert not windows(chunks_of(shape_events(100), SMALL))


def test_one_corrupt_time_far_ahead_does_not_stop_the_windows():
    events = shape_events(30_000, seconds=3)
    events.t_us[5000] += 10**9
    late = [
        w
        for w in windows(chunks_of(events, SMALL, range(100, 30_000, 333)))
        if 2e6 < w.t_last_us < 3e6
    ]
    assert len(late) >= 9


def test_a_brief_slight_motion_is_shown_in_turns_as_time_bins_and_as_a_relief():
    events = shape_events(9000)
    one_way = Events.of(events.x, events.y, events.x > 32, events.t_us)
    assert [len(w.view.planes) for w in windows(chunks_of(one_way, SMALL))[:5]] == [8, 1, 8, 8, 8]
