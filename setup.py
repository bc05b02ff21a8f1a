import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "reflex_supervisor"
VERSION = re.findall(r'__version__ = "(.+)"', Path(PACKAGE, "__init__.py").read_text(encoding="utf-8"))[0]
SHARED_FOLDERS = ["launch", "config", "config/scenarios", "config/experiments", "examples", "worlds"]

setup(
    name=PACKAGE,
    version=VERSION,
    description="A decision model supervises a PX4 drone fleet; rules and a backstop keep it safe",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={"": ["py.typed", "templates/*", "static/*", "static/*/*", "shipped/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        *((f"share/{PACKAGE}/{folder}", glob(f"{folder}/*.*")) for folder in SHARED_FOLDERS),
    ],
    install_requires=[
        "contourpy>=1.2",
        "fastapi>=0.115",
        "httpx>=0.28",
        "jinja2>=3.1",
        "joblib>=1.5",
        "matplotlib>=3.8",
        "mcap>=1.6",
        "numba>=0.60",
        "numpy>=1.26",
        "orjson>=3.9",
        "packaging>=21",
        "platformdirs>=4",
        "pillow>=10",
        "pyarrow>=16",
        "pydantic>=2.10",
        "pymap3d>=3",
        "pyogrio>=0.12",
        "pyulog>=1.3",
        "pyyaml>=6",
        "rasterio>=1.4",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.11",
        "shapely>=2.1",
        "typer>=0.15",
        "uvicorn>=0.30",
        "zstandard>=0.22",
    ],
    extras_require={
        # For machines without ROS; never install it over a sourced ROS.
        "ros": ["ros-rclpy[fastrtps]", "ros-kilted-common-interfaces"],
        "mcp": ["mcp>=2.4,<3"],
        "px4": ["mavsdk>=4.1,<5"],
        "nli": ["torch>=2.6", "transformers>=4.48"],
        "learn": ["gymnasium>=1.0", "pettingzoo>=1.25"],
        "sb3": ["gymnasium>=1.0", "pettingzoo>=1.25", "stable-baselines3>=2.4"],
        "dask": ["dask[distributed]"],
        "dev": [
            "hypothesis",
            "import-linter",
            "mypy",
            "psutil",
            "playwright",
            "pymavlink",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "ruff",
            "types-PyYAML",
            "types-shapely",
            "typesafe-sdk",
        ],
    },
    entry_points={"console_scripts": ["reflex-supervisor = reflex_supervisor.cli.app:main"]},
)
