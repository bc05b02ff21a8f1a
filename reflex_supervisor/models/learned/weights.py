"""A trained model's folder: plain arrays, which run no code when they are read, and a card on how they were made."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.output_files import write_file
from reflex_supervisor.models.learned.features import FEATURES_VERSION, OFFER_FEATURES, STATE_FEATURES
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.models.learned.work_features import WORK_FEATURES

WEIGHTS_FILE, CARD_FILE = "weights.npz", "card.json"
MAX_BYTES = 64 * 2**20  # unpacked
FORECASTS = ("disruption", "persistent_blockage", "traffic_conflict", "collision_risk")


class Networks(NamedTuple):
    flight: Perceptron  # scores each offer to a drone that has its work
    work: Perceptron  # and to one that is free for a job
    forecast: Perceptron  # the log odds of each of FORECASTS


ENDS = {
    "flight": (STATE_FEATURES + OFFER_FEATURES, 1),
    "work": (WORK_FEATURES, 1),
    "forecast": (STATE_FEATURES, len(FORECASTS)),
}


def save_networks(networks: Networks, card: Mapping[str, Any], folder: Path, force: bool) -> None:
    arrays: dict[str, Any] = {"features_version": np.array(FEATURES_VERSION)}
    for name, network in networks._asdict().items():
        arrays |= {f"{name}.{number}": layer for number, layer in enumerate(network.layers)}
    np.savez_compressed(packed := io.BytesIO(), **arrays)
    write_file(folder / WEIGHTS_FILE, packed.getvalue(), force=force)
    write_file(folder / CARD_FILE, json.dumps(card, indent=2) + "\n", force=force)


def load_networks(folder: Path) -> Networks:
    path, again = folder / WEIGHTS_FILE, "make a model with `train --out FOLDER`"
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to over the limit of {MAX_BYTES // 2**20} MiB; {again}")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["features_version"])) != FEATURES_VERSION:
                raise InputError(
                    f"{path}: is for features of version {version}, not {FEATURES_VERSION}; train it again"
                )
            return Networks(**{name: _network(arrays, name) for name in Networks._fields})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'cannot be read'}; {again}") from None
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: is damaged, or holds no model of ours; {again}") from None


def _network(arrays: Mapping[str, Any], name: str) -> Perceptron:
    count, (width, outputs) = sum(key.startswith(f"{name}.") for key in arrays), ENDS[name]
    layers = [np.asarray(arrays[f"{name}.{number}"], np.float32) for number in range(count)]
    for layer in layers:
        if layer.ndim != 2 or len(layer) != width + 1 or not np.isfinite(layer).all():
            raise ValueError(name)
        width = layer.shape[1]
    if width != outputs:
        raise ValueError(name)
    return Perceptron(layers)


def digest_of(networks: Networks) -> str:
    return hashlib.sha256(b"".join(layer.tobytes() for network in networks for layer in network.layers)).hexdigest()[:8]
