import pytest
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin

from eventclip_ros.recordings.formats import open_recording
from eventclip_ros.recordings.recording import ReadOptions
from eventclip_ros.support.errors import RecordingError
from support.bags import ARRAY_TYPES, PACKET_TYPES, write_bag
from support.events import SMALL, all_events, chunks_of, random_events, rows

EVENTS = random_events(600, start_us=3_000_000)
CHUNKS = chunks_of(EVENTS, SMALL, [1, *range(50, 600, 50)])


def read(path, **options):
    return rows(all_events(open_recording(path, ReadOptions(**options)).chunks()))


@pytest.mark.parametrize("name", ["ros2", "ros1.bag"])
@pytest.mark.parametrize("type_name", PACKET_TYPES + ARRAY_TYPES)
def test_every_message_type_gives_its_events(tmp_path, name, type_name):
    assert read(write_bag(tmp_path / name, CHUNKS, type_name)) == rows(EVENTS)


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
@pytest.mark.parametrize(
    "mode", [CompressionMode.NONE, CompressionMode.FILE, CompressionMode.MESSAGE]
)
def test_a_compressed_bag_reads_as_a_folder_without_metadata_and_as_a_bare_file(
    tmp_path, storage, mode
):
    def compress(writer):
        writer.set_compression(mode, CompressionFormat.ZSTD)

    bag = write_bag(tmp_path / "a", CHUNKS, storage_plugin=storage, prepare=compress)
    bag = bag.rename(tmp_path / "no #1? a URI")
    assert read(bag) == rows(EVENTS)
    (bag / "metadata.yaml").unlink()
    assert read(bag) == read(*bag.iterdir()) == rows(EVENTS)


@pytest.mark.parametrize("kind", list(rosbag1.Writer.CompressionFormat))
def test_a_compressed_ros1_bag_reads(tmp_path, kind):
    bag = write_bag(tmp_path / "a.bag", CHUNKS, prepare=lambda writer: writer.set_compression(kind))
    assert read(bag) == rows(EVENTS)


def test_the_files_of_a_split_bag_are_read_in_their_order_up_to_an_empty_last_one(tmp_path, caplog):
    (tmp_path / "split").mkdir()
    for number, chunk in enumerate(CHUNKS):
        (file,) = write_bag(tmp_path / str(number), [chunk], first_seq=number).glob("*.db3")
        file.rename(tmp_path / f"split/run_{number}.db3")
    (tmp_path / "split/run_99.db3").touch()
    assert read(tmp_path / "split") == rows(EVENTS)
    assert "run_99.db3 is empty" in caplog.text


def test_several_event_topics_are_listed(tmp_path):
    bag = write_bag(tmp_path / "stereo", CHUNKS, topics=("/left/events", "/right/events"))
    for topic in (None, "/middle"):
        with pytest.raises(RecordingError, match="--topic one of: /left/events, /right/events"):
            read(bag, topic=topic)
    assert read(bag, topic="right/events") == rows(EVENTS)


def test_a_bag_without_events_lists_what_it_has(tmp_path):
    with pytest.raises(RecordingError, match="none of its topics holds events: /notes"):
        read(write_bag(tmp_path / "a", CHUNKS, topics=()))
