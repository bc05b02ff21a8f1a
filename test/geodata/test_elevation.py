import io
import zipfile

import numpy as np
import pytest
import rasterio
from geo_files import ORIGIN, read_site, site_crs, write_raster, write_site
from PIL import Image
from rasterio.warp import transform
from scipy.interpolate import RegularGridInterpolator

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.geodata import elevation

PLACES = np.random.default_rng(1).uniform(-100, 500, (50, 2))
FOOT = 0.3048


def slope(east, north):
    return 500 + 0.1 * east - 0.2 * north


def heights_at(terrain, places):
    grid = terrain.grid()
    axes = [terrain.corner[1 - axis] + terrain.spacing * np.arange(grid.shape[axis]) for axis in (0, 1)]
    return RegularGridInterpolator(axes, grid.astype(float), bounds_error=False)(np.asarray(places)[..., ::-1])


def terrain_of(folder, file="dem.tif", origin=ORIGIN, **keys):
    return read_site(folder, terrain={"file": file, **keys}, origin=origin).map.terrain


def assert_is_the_slope(terrain, within_m=0.05):
    assert heights_at(terrain, PLACES) == pytest.approx(slope(*PLACES.T) - 500, abs=within_m)


@pytest.mark.parametrize(
    ("crs", "cell", "latitude", "longitude"),
    [
        ("EPSG:32632", 10, 46.2, 7.1),
        ("EPSG:4326", 1 / 3600, 46.2, 7.1),
        ("EPSG:3857", 12, 46.2, 7.1),
        ("EPSG:2056", 7, 46.2, 7.1),
        ("EPSG:27700", 10, 57.1, -5.5),
        ("EPSG:32756", 10, -33.9, 151.2),
        ("EPSG:3413", 10, 78.2, 15.6),
        ("EPSG:4326", 1 / 3600, -16.8, 179.999),
    ],
)
def test_any_projection_gives_the_same_ground(tmp_path, crs, cell, latitude, longitude):
    origin = ORIGIN | {"latitude": latitude, "longitude": longitude}
    write_raster(tmp_path / "dem.tif", slope, crs, cell, origin=origin)
    assert_is_the_slope(terrain_of(tmp_path, origin=origin))


@pytest.mark.parametrize(
    ("stored", "options", "keys"),
    [
        (lambda metres: metres / FOOT, {"tags": {"units": ["ft"]}}, {}),
        (lambda metres: metres / FOOT, {"crs": "EPSG:32632+6360"}, {}),
        (lambda metres: metres / FOOT, {}, {"unit": "feet"}),
        (lambda metres: (metres - 400) * 100, {"dtype": "int32", "tags": {"scales": [0.01], "offsets": [400]}}, {}),
        (lambda metres: metres + 49.5, {"crs": "EPSG:4979", "cell": 1e-4}, {"offset": -49.5}),
        (lambda metres: metres, {"compress": "lzw", "tiled": True, "dtype": "float64"}, {}),
        (lambda metres: metres, {"driver": "AAIGrid"}, {}),
    ],
)
def test_units_scales_and_datums_are_undone(tmp_path, stored, options, keys):
    write_raster(tmp_path / "dem.tif", lambda *place: stored(slope(*place)), **options)
    assert_is_the_slope(terrain_of(tmp_path, **keys))


def test_srtm_tiles_meet_and_may_stay_zipped(tmp_path):
    origin = ORIGIN | {"longitude": 6.998}
    for west in 6, 7:
        rows, columns = np.mgrid[930:990, 0:1201]
        places = transform("EPSG:4326", site_crs(origin), west + columns.ravel() / 1200, 47 - rows.ravel() / 1200)
        tile = np.full((1201, 1201), -32768, ">i2")
        tile[930:990] = slope(*np.array(places)).round().reshape(rows.shape)
        tile.tofile(tmp_path / f"N46E00{west}.hgt")
    with zipfile.ZipFile(tmp_path / "N46E007.SRTMGL3.hgt.zip", "w") as archive:
        archive.write(tmp_path / "N46E007.hgt", "N46E007.hgt")
    terrain = terrain_of(tmp_path, ["N46E006.hgt", "N46E007.SRTMGL3.hgt.zip"], origin)
    assert_is_the_slope(terrain, 1)
    assert terrain.error == elevation.SATELLITE_ERROR_M


def test_no_peak_is_lost_and_what_is_filled_is_declared(tmp_path, monkeypatch):
    monkeypatch.setattr(elevation, "_STRIP_PIXELS", 5000)
    spikes = np.random.default_rng(2).choice([0, 40, -15], (300, 300), p=[0.9996, 0.0002, 0.0002])
    east, north, values = write_raster(tmp_path / "dem.tif", lambda *at: slope(*at) + spikes, cell=0.7, cells=300)
    terrain = terrain_of(tmp_path, spacing=6)
    above_m = heights_at(terrain, np.stack([east, north], axis=-1)) - (values - 500)
    assert np.isfinite(above_m).mean() > 0.8
    assert np.nanmin(above_m) > -0.1
    assert 15 <= np.nanmax(above_m) <= terrain.filled + 0.1
    assert np.nanmedian(above_m) < 0.1
    assert terrain.error == elevation.SURVEYED_ERROR_M


@pytest.mark.parametrize(("void", "declared"), [(-9999, True), (-32768, False), (np.nan, False), (-3.4e38, False)])
def test_voids_stay_voids(tmp_path, void, declared):
    def holed(east, north):
        return np.where(np.hypot(east - 203, north - 203) < 1, void, slope(east, north))

    write_raster(tmp_path / "dem.tif", holed, cell=1, cells=100, nodata=void if declared else None)
    heights = heights_at(terrain_of(tmp_path, spacing=8), [(203, 203), (180, 180), (100, 100)])
    assert np.isnan(heights).tolist() == [True, False, True]


def test_a_scenario_needs_its_files_only_once(tmp_path):
    write_raster(tmp_path / "dem.tif", lambda *place: 500 + slope(*place) / 50)
    write_raster(tmp_path / "photo.tif", lambda east, north: [east > 100, north > 300, east * 0], dtype="uint8")
    path = write_site(tmp_path, terrain={"file": "dem.tif", "error": 2}, image={"file": "photo.tif"})
    scenario = load_scenario(str(path), Settings())
    path.write_text(scenario.to_yaml(), encoding="utf-8")
    for name in "dem.tif", "photo.tif":
        (tmp_path / name).unlink()
    assert load_scenario(str(path), Settings()) == scenario
    assert scenario.map.terrain.error == 2


def test_a_picture_lies_where_it_was_taken(tmp_path):
    def colours(east, north):
        return 255 * np.array([east > 100, north > 300, east * 0])

    write_raster(tmp_path / "photo.tif", colours, "EPSG:3413", 4, dtype="uint8")  # turned by 52 degrees
    image = read_site(tmp_path, image={"file": "photo.tif"}).map.image
    pixels = np.array(Image.open(io.BytesIO(image.content())))[::-1]

    def at(*place):
        column, row = (np.subtract(place, image.corner) / image.size * pixels.shape[1::-1]).astype(int)
        return (pixels[row, column] > 128).tolist()

    assert at(85, 285) == [False, False, False, True]
    assert at(115, 285) == [True, False, False, True]
    assert at(115, 315) == [True, True, False, True]
    assert not at(*np.add(image.corner, 5))[3]


def _without(path, **changes):
    write_raster(path, slope)
    with rasterio.open(path) as file:
        values, profile = file.read(), file.profile | changes
    with rasterio.open(path, "w", **profile) as file:
        file.write(values)


def _cut_short(path):
    write_raster(path, slope)
    path.write_bytes(path.read_bytes()[:30_000])


@pytest.mark.parametrize(
    ("write", "keys", "message"),
    [
        (lambda path: None, {}, "dem.tif: No such file"),
        (lambda path: path.write_text("<html>Log in</html>"), {}, "cannot be read as a raster"),
        (_cut_short, {}, "cannot be read as a raster"),
        (lambda path: _without(path, crs=None), {}, "does not name its projection"),
        (lambda path: write_raster(path, slope), {"crs": "Swiss"}, "no projection 'Swiss'"),
        (lambda path: Image.new("F", (9, 9)).save(path), {}, "where on Earth"),
        (lambda path: write_raster(path, slope, origin=ORIGIN | {"latitude": 45}), {}, "lies around latitude 45.00"),
        (lambda path: write_raster(path, lambda east, _: east * np.nan), {}, "has no heights within the site"),
        (lambda path: write_raster(path, lambda east, _: [east] * 3, dtype="uint8"), {}, "is a picture"),
        (lambda path: write_raster(path, slope, "EPSG:4979", 1e-4), {}, "above the ellipsoid"),
        (lambda path: write_raster(path, slope, f"{site_crs()} +units=us-ft"), {}, "`unit: feet`"),
        (lambda path: None, {"eror": 1}, r"line \d+: map.terrain: eror: unknown key; did you mean 'error'"),
        (lambda path: None, {"origin": None}, "map.terrain: a file needs to know where the site lies"),
    ],
)
def test_a_bad_file_is_refused_with_its_fix(tmp_path, write, keys, message):
    write(tmp_path / "dem.tif")
    with pytest.raises(InputError, match=message):
        terrain_of(tmp_path, **keys)


def test_damaged_packed_heights_are_refused(tmp_path):
    packed = {"rows": 5, "columns": 5, "data": ["AAAA"]}
    with pytest.raises(InputError, match="damaged"):
        read_site(tmp_path, terrain={"corner": [0, 0], "spacing": 5, "packed": packed})
