"""Builds with colcon (ament_python) and with pip."""

from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "eventclip_ros"
MANIFEST = ElementTree.parse("package.xml")

# Each floor is a version that the tests have passed with.
# Keep the extras in step with support/errors.py, which names the extra for a missing module.
EXTRAS = {
    "recordings": [
        "av>=14.2",
        "faery>=0.7.1",
        "h5py>=3.10",
        "hdf5plugin>=4.4",
        "lz4>=4.3.2",
        "mcap>=1.2.1",
        "opencv-python-headless>=4.9.0.80,<5",
        "rosbags>=0.11",
        "zstandard>=0.22",
    ],
    "report": ["jinja2>=3.1", "matplotlib>=3.6.3", "pycocotools>=2.0.8"],
    "train": ["jinja2>=3.1", "openai>=1.56", "peft>=0.17"],
    "onnx": ["onnx>=1.17", "onnxruntime>=1.20.1", "onnxscript>=0.1"],
    "demo": ["scikit-image>=0.22"],
}

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "evaluation/report/*.html", "models/*.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/cameras", glob("config/cameras/*.yaml")),
    ],
    # What the three nodes need.
    install_requires=[
        "huggingface_hub>=0.34",
        "numba>=0.59",
        "numpy>=1.26",
        "open_clip_torch>=3.2",
        "pillow>=10.1",
        "pydantic>=2.5.3",
        "pyyaml>=6.0.1",
        "rich>=13.8",
        "safetensors>=0.4.3",
        "scipy>=1.11.4",
        "transformers>=4.56",
        "typer>=0.29.1",
        # JetPack 6 has Python 3.10, and NVIDIA's torch 2.5.0a0. Later releases of transformers turn
        # so old a torch off, and open_clip then fails.
        "torch>=2.5.0a0; python_version < '3.11'",
        "transformers<5.15; python_version < '3.11'",
        "torch>=2.6; python_version >= '3.11'",
    ],
    extras_require={
        **EXTRAS,
        "all": sorted({item for extra in EXTRAS.values() for item in extra}),
        "bench": ["evt3"],  # A baseline, which has no wheel for ARM.
    },
    entry_points={
        "console_scripts": [
            f"eventclip = {NAME}.cli.main:main",
            f"windower = {NAME}.nodes.main:windower",
            f"recognizer = {NAME}.nodes.main:recognizer",
            f"label_publisher = {NAME}.nodes.main:label_publisher",
        ]
    },
)
