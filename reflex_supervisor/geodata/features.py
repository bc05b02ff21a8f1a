"""Reads the shapes in a KML, KMZ, GeoJSON or .poly file, in longitude and latitude."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import check_readable, read_text

SUFFIXES = (".kml", ".kmz", ".geojson", ".json", ".poly")
MAX_BYTES = 64 * 2**20  # unpacked


@dataclass(frozen=True)
class Feature:
    label: str  # for messages
    shape: shapely.Geometry  # a point, a line or a polygon; with altitudes if the file has them
    names: tuple[str, ...] = ()  # its own and its folder's
    properties: dict[str, Any] = field(default_factory=dict)  # by their names in lower case


def read_features(path: Path) -> list[Feature]:
    """One for each part of each feature. Raises InputError."""
    check_readable(path)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: shapes are read from {', '.join(SUFFIXES)} files; export it as one of those")
    features = list(_read_poly(path) if path.suffix.lower() == ".poly" else _read_with_gdal(path))
    if not features:
        raise InputError(f"{path}: holds no shapes; if it only links to others, save those themselves")
    for feature in features:
        if not (np.abs(shapely.get_coordinates(feature.shape)) <= (360, 90)).all():
            raise InputError(f"{path}: {feature.label} is not in degrees; export it in WGS 84 (EPSG:4326)")
    return features


def _read_with_gdal(path: Path) -> Iterator[Feature]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings(action="ignore"):  # of rings that are not closed, which `from_wkb` mends
            for content in _documents(path):
                for number, (layer, _) in enumerate(pyogrio.list_layers(content)):
                    about, _, shapes, columns = pyogrio.raw.read(content, layer=number, datetime_as_string=True)
                    yield from _features_of(path, layer, about, shapes, columns, is_kml=content.lstrip()[:1] != b"{")
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, UnicodeError) as error:
        reason = re.sub(r"'?/vsimem/[^\s':]*'? ?", "", str(error)).split(";")[0].strip(" .\n")
        raise InputError(f"{path}: cannot be read as KML or GeoJSON ({reason[:200]}); export it again") from None


def _documents(path: Path) -> list[bytes]:
    """As UTF-8, however an editor has saved them."""
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    if not zipfile.is_zipfile(path):
        text = read_text(path, MAX_BYTES, errors="replace")
        return [_with_container(re.sub(r"\A\s*(<\?xml[^>]*>)?", "", text).encode()) or b" "]
    with zipfile.ZipFile(path) as archive:
        members = [one for one in archive.infolist() if re.fullmatch(r"(?!__MACOSX/).*\.kml", one.filename, re.I)]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"{path}: unpacked, larger than the limit of {MAX_BYTES // 2**20} MiB")
        return [_with_container(archive.read(member)) for member in members]


def _with_container(content: bytes) -> bytes:
    """KML may hold one bare placemark, which GDAL does not read."""
    return re.sub(rb"(?s)(<kml[^>]*>\s*)(<Placemark.*)(</kml>)", rb"\1<Document>\2</Document>\3", content, count=1)


def _features_of(
    path: Path, layer: str, about: dict[str, Any], shapes: Any, columns: Any, *, is_kml: bool
) -> Iterator[Feature]:
    keys = [str(key).lower() for key in about["fields"]]
    for number, encoded in enumerate(() if shapes is None else shapes):
        values = [column[number] for column in columns]
        properties = {
            key: value for key, value in zip(keys, values, strict=True) if str(value) not in ("None", "nan", "")
        }
        name = str(properties.get("name", "")).strip()
        label = repr(name[:60]) if name else f"shape {number + 1}"
        if is_kml and (not encoded or "icon" in properties):  # a note, or a picture laid over the map
            continue
        shape = shapely.from_wkb(encoded, on_invalid="fix") if encoded else None
        if shape is None or (shape.is_empty and shapely.get_dimensions(shape) > 0):  # it may have been an obstacle
            raise InputError(f"{path}: {label} lacks a shape, or has corners that are no numbers; mend or remove it")
        for part in single_parts(_in_degrees(shape, about["crs"])):
            yield Feature(label, part, (name, layer), properties)


def _in_degrees(shape: Any, crs: str | None) -> Any:
    if crs in (None, "EPSG:4326", "EPSG:4979", "OGC:CRS84"):
        return shape
    from rasterio.warp import transform

    return shapely.transform(shape, lambda points: np.column_stack(transform(crs, "EPSG:4326", *points.T)))


def single_parts(shape: Any) -> Iterator[Any]:
    if hasattr(shape, "geoms"):
        for part in shape.geoms:
            yield from single_parts(part)
    elif not shape.is_empty:
        yield shape


def _read_poly(path: Path) -> Iterator[Feature]:
    """Mission Planner's has a latitude and a longitude on each line. Osmosis's has sections, longitude first."""
    lines = [
        (at, text) for at, line in enumerate(read_text(path).splitlines(), 1) if (text := line.split("#")[0].strip())
    ]
    if not any(text == "END" for _, text in lines):
        if lines:
            yield Feature("its polygon", _ring(path, lines, latitude_first=True))
        return
    area, section = shapely.Polygon(), list[tuple[int, str]]()
    for line in lines[1:]:
        if line[1] != "END":
            section.append(line)
        elif section:
            ring = shapely.make_valid(_ring(path, section[1:], latitude_first=False))
            area, section = area - ring if section[0][1].startswith("!") else area | ring, []
    if section:
        raise InputError(f"{path}, line {section[0][0]}: this section has no END; is the file whole?")
    yield from (Feature(repr(lines[0][1][:60]), part) for part in single_parts(area))


def _ring(path: Path, lines: list[tuple[int, str]], *, latitude_first: bool) -> Any:
    points = []
    for number, text in lines:
        spelt = text if "." in text or not re.search(r"[\s;]", text) else text.replace(",", ".")  # decimal commas
        try:
            first, second, *_ = map(float, filter(None, re.split(r"[\s,;]+", spelt)))
        except ValueError:
            raise InputError(f"{path}, line {number}: expected two numbers in degrees, not {text[:60]!r}") from None
        points.append((second, first) if latitude_first else (first, second))
    if len(set(points)) < 3 or not np.isfinite(points).all():
        raise InputError(f"{path}: a polygon needs at least three corners, each two numbers")
    return shapely.Polygon(points)
