"""Builds with colcon (ament_python) and with pip."""

from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "eventclip_ros"
MANIFEST = ElementTree.parse("package.xml")

# Keep in step with spec/errors.py, which names the extra for a missing module.
EXTRAS = {
    "recordings": [
        "av>=14",
        "faery>=0.7",
        "h5py",
        "hdf5plugin",
        "lz4",
        "mcap>=1.2",
        "opencv-python-headless<5",
        "rosbags>=0.11",
        "zstandard",
    ],
    "report": ["jinja2", "matplotlib>=3.6"],
    "train": ["openai>=1.40", "peft>=0.12"],
    "onnx": ["onnx", "onnxruntime", "onnxscript"],
    "bench": ["evt3"],
    "demo": ["scikit-image>=0.22", "scipy"],
}

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "evaluation/report.html", "models/*.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/cameras", glob("config/cameras/*.yaml")),
    ],
    # What the three nodes need. torch comes with open_clip unless one is installed already.
    install_requires=[
        "huggingface_hub",
        "numba>=0.59",
        "numpy>=1.26",
        "open_clip_torch>=3.2",
        "pillow>=10.1",
        "pydantic>=2.5",
        "pyyaml",
        "rich",
        "safetensors",
        "transformers",
        "typer>=0.35",
    ],
    extras_require={**EXTRAS, "all": sorted({item for extra in EXTRAS.values() for item in extra})},
    entry_points={
        "console_scripts": [
            f"eventclip = {NAME}.cli.main:main",
            f"windower = {NAME}.nodes.main:windower",
            f"recognizer = {NAME}.nodes.main:recognizer",
            f"label_publisher = {NAME}.nodes.main:label_publisher",
        ]
    },
)
