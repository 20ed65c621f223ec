"""Train the reconstruction from nothing, and write its weights in half precision."""

import argparse
import logging
from pathlib import Path

from eventclip_ros.support.atomic import draft_of
from eventclip_ros.training.reconstruction.stages import train_for_scenes, train_unet, weights_file

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path)
parser.add_argument("--share", type=float, default=1.0, help="of the full number of steps")
parser.add_argument("--scenes", action="store_true", help="the detector's, from the shipped ones")
arguments = parser.parse_args()
logging.basicConfig(format="%(message)s")
logging.getLogger("eventclip_ros").setLevel(logging.INFO)

with draft_of(arguments.file) as draft:
    share = arguments.share
    draft.write_bytes(
        train_for_scenes(share) if arguments.scenes else weights_file(train_unet(share))
    )
