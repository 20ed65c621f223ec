import pytest

from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.support.errors import RecordingError


def found(tmp_path, *files):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    dataset = find_dataset(tmp_path, ("test", "val"))
    return {dataset.name_of(sample): sample.label for sample in dataset.samples}


def test_all_but_pictures_and_hidden_files_are_samples(tmp_path):
    samples = found(
        tmp_path, "Cat/a.bin", "Cat/a.jpg", "Cat/.DS_Store", "cat/b.odd", "dog/bag/metadata.yaml"
    )
    assert samples == {"Cat/a.bin": "Cat", "cat/b.odd": "Cat", "dog/bag": "dog"}


def test_n_caltech_as_downloaded(tmp_path):
    names = [
        "Caltech101/Faces_easy/a.bin",
        "Caltech101/airplanes/a.bin",
        "Caltech101_annotations/ant/a.bin",
    ]
    assert list(found(tmp_path, *names).values()) == ["face", "airplane"]


def test_n_cars_as_downloaded(tmp_path):
    names = [
        f"cars/n-cars_{split}/{c}/{split}.dat"
        for split in ("train", "test")
        for c in ("background", "cars")
    ]
    assert found(tmp_path, *names) == {"background/test.dat": "background", "cars/test.dat": "car"}


def test_n_imagenet_gets_distinct_names_for_its_wordnet_ids(tmp_path):
    names = [f"extracted_val/{i}/a.npz" for i in ("n01440764", "n03773504", "n04008634")]
    samples = found(tmp_path, *names, "extracted_train/n01440764/b.npz", "val_list.txt")
    assert list(samples.values()) == ["tench", "missile", "projectile"]


def test_several_variants_are_listed(tmp_path):
    with pytest.raises(RecordingError, match="extracted_val_brightness_4, extracted_val_mode_1"):
        found(
            tmp_path,
            "extracted_val_mode_1/n01440764/a.npz",
            "extracted_val_brightness_4/n01440764/a.npz",
        )
