"""Gives every backbone as a folder in open_clip's layout, downloading it once if need be.

Loading from a folder needs no network, and avoids the requests that transformers makes for files
that a tokenizer's repository does not have.
"""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.cache import cache_folder, is_whole, stand_in, warn_of_cache
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.hub import limit_hub_timeout

CONFIG = "open_clip_config.json"
_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_SIZES = "sizes"
_TOKENIZER_FILES = ["*token*.json", "vocab.*", "merges.txt", "*.model", "config.json"]

_log = logging.getLogger(__name__)


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def backbone_folder(backbone: str) -> Path:
    """The folder for `NAME/PRETRAINED`, or `backbone` itself if that is one."""
    name, _, pretrained = backbone.partition("/")
    places = [cache_folder() / "backbones" / f"{name}--{pretrained}"]
    if stand_in.cache_info().currsize:
        places.append(Path(stand_in().name, places[0].name))
    if folder := next(filter(_is_intact, places), None):
        return folder
    if ((own := Path(backbone).expanduser()) / CONFIG).is_file() and weights_in(own):
        return own
    import open_clip

    if not (name in open_clip.list_models() and open_clip.get_pretrained_cfg(name, pretrained)):
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(name))
        raise ModelError(
            f"backbone: {backbone!r} is neither open_clip's NAME/PRETRAINED nor a folder with "
            f"{CONFIG} and {_WEIGHTS[0]}.\n"
            + (f"{name} has the weights {tags}." if tags else "See open_clip.list_pretrained().")
        )
    _log.info("Fetching %s/%s, once", name, pretrained)
    config, files = _download(name, pretrained)
    if damaged := [file for file in files.values() if not is_whole(file)]:
        for file in damaged:  # The hub's client would trust them again.
            file.resolve().unlink()
            file.unlink(missing_ok=True)
        config, files = _download(name, pretrained)
    try:
        return _link(places[0], config, files)
    except OSError as error:
        warn_of_cache(error)
        return _link(Path(stand_in().name, places[0].name), config, files)


def _is_intact(folder: Path) -> bool:
    """Most files are links into the hub's cache, which may have been emptied or damaged since."""
    try:
        return (folder / _SIZES).read_text() == _sizes(folder)
    except (OSError, ValueError):
        return False


def _sizes(folder: Path) -> str:
    return repr(sorted((f.name, f.stat().st_size) for f in folder.iterdir() if f.name != _SIZES))


def _link(folder: Path, config: str, files: Mapping[str, Path]) -> Path:
    with draft_of(folder) as draft:
        draft.mkdir()
        (draft / CONFIG).write_text(config)
        for link, target in files.items():
            (draft / link).symlink_to(target.resolve())
        (draft / _SIZES).write_text(_sizes(draft))
    return folder


def _download(name: str, pretrained: str) -> tuple[str, dict[str, Path]]:
    """The text of the configuration, and the files by their names in the folder."""
    import huggingface_hub
    import open_clip

    limit_hub_timeout()
    model = open_clip.get_model_config(name)
    source = open_clip.get_pretrained_cfg(name, pretrained)
    # Weights that were trained with QuickGELU need it, whichever name they were asked for by.
    model["quick_gelu"] = source.get("quick_gelu", model.get("quick_gelu", False))
    try:
        files = {}
        if repository := model["text_cfg"].get("hf_tokenizer_name"):
            snapshot = Path(
                huggingface_hub.snapshot_download(repository, allow_patterns=_TOKENIZER_FILES)
            )
            files = {
                file.name: file for pattern in _TOKENIZER_FILES for file in snapshot.glob(pattern)
            }
        weights = Path(open_clip.download_pretrained(source))
    except Exception as error:  # The hub's client raises many unrelated types.
        raise ModelError(
            f"{name}/{pretrained} is not in the cache and cannot be downloaded "
            f"({type(error).__name__}).\n"
            "On a machine with a network, run `eventclip pack`, and copy its folder here."
        ) from error
    files[_WEIGHTS[weights.suffix != ".safetensors"]] = weights
    preprocess = {key: source[key] for key in ("mean", "std") if key in source}

    return json.dumps({"model_cfg": model, "preprocess_cfg": preprocess}), files
