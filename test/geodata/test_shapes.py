import json
import math
import zipfile

import numpy as np
import pytest
import shapely
from geo_files import degrees, geojson, kml, kml_points, kml_polygon, placemark, read_site, square

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence

FIELD = square(0, 0, 400)
KML = kml(placemark("Field", kml_polygon(FIELD)))
GEOJSON = geojson(("Polygon", [degrees(FIELD)], {}))
POLY = "#saved by Mission Planner 1.3.80\r\n" + "".join(f"{y} {x}\r\n" for x, y in degrees(FIELD))
PIN = placemark("Car park", f"<Point>{kml_points([(50, 50)])}</Point>")
UTM = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
OVERLAY = "<GroundOverlay><Icon><href>a.png</href></Icon><LatLonBox><north>47</north><south>46</south><east>8</east><west>7</west></LatLonBox></GroundOverlay>"  # noqa: E501

AS_SAVED = {
    "plain.kml": KML,
    "UPPER.KML": KML,
    "bom.kml": KML.encode("utf-8-sig"),
    "wide.kml": KML.replace("UTF-8", "UTF-16").encode("utf-16"),
    "latin.kml": KML.replace("UTF-8", "ISO-8859-1").replace("Field", "Pré").encode("latin-1"),
    "blank-first-line.kml": "\r\n" + KML,
    "old.kml": KML.replace("www.opengis.net/kml/2.2", "earth.google.com/kml/2.0"),
    "spaced.kml": KML.replace(",", ", ").replace("0 7", "0\n\t7"),
    "bare.kml": KML.replace("<Document>", "").replace("</Document>", ""),
    "flat.kml": KML.replace(",0", ""),
    "open-ring.kml": kml(placemark("Field", kml_polygon(FIELD[:-1]))),
    "path.kml": kml(placemark("Field", f"<LineString>{kml_points(FIELD)}</LineString>")),
    "folders.kml": kml(PIN, OVERLAY, f"<Folder><Folder>{placemark('F', kml_polygon(FIELD))}</Folder></Folder>"),
    "multi.kml": kml(
        placemark("F", f"<MultiGeometry><Point>{kml_points([(9, 9)])}</Point>{kml_polygon(FIELD)}</MultiGeometry>")
    ),
    "earth.kmz": KML,
    "plain.geojson": GEOJSON,
    "bom.json": GEOJSON.encode("utf-8-sig"),
    "bare.geojson": json.dumps({"type": "Polygon", "coordinates": [degrees(FIELD)[::-1]]}),
    "utm.geojson": geojson(("MultiPolygon", [[degrees(FIELD, "EPSG:32632")]], {"name": None}), crs=UTM),
    "planner.poly": POLY,
    "commas.poly": POLY.replace(".", ","),
    "listed.poly": POLY.replace(" 7", ",7"),
    "osmosis.poly": "field\n1\n" + "".join(f"   {x:.9E}   {y:.9E}\n" for x, y in degrees(FIELD)) + "END\nEND\n",
}


def save(folder, name, content):
    if name.endswith(".kmz"):
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr("files/icon.png", b"PNG")
            archive.writestr("doc.kml", content)
    else:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return {"file": name}


def covered(shapes):
    return shapely.union_all([shapely.Polygon(shape.polygon) for shape in shapes])


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_fence_is_the_same_however_it_was_saved(tmp_path, name):
    fence = read_site(tmp_path, fence={"inclusions": [save(tmp_path, name, AS_SAVED[name])]}).map.fence
    assert (len(fence.inclusions), fence.exclusions) == (1, ())
    assert covered(fence.inclusions).hausdorff_distance(shapely.Polygon(FIELD)) < 0.1


def test_a_fence_may_have_holes_and_several_fields(tmp_path):
    fields = [[degrees(FIELD), degrees(square(100, 100, 50))], [degrees(square(600, 0, 100))]]
    entry = save(tmp_path, "fields.geojson", geojson(("MultiPolygon", fields, {})))
    fence = Geofence(read_site(tmp_path, fence={"inclusions": [entry]}).map.fence)
    places = [(20, 20), (650, 50), (125, 300), (125, 125), (500, 50), (650, 300), (-5, 20)]
    assert [fence.allows(place, 1) for place in places] == [True] * 3 + [False] * 4


def test_an_island_stays_open_and_a_crossed_outline_is_mended(tmp_path):
    lake = ("Polygon", [degrees(square(-100, -100, 300)), degrees(square(0, 0, 50))], {})
    bow = ("Polygon", [degrees([(300, 0), (400, 100), (400, 0), (300, 100), (300, 0)])], {})
    entry = save(tmp_path, "water.geojson", geojson(lake, bow)) | {"lost_link_may_land": True}
    first, *areas = read_site(tmp_path, no_landing_areas=[{"centre": [9, 9], "radius": 1}, entry]).map.no_landing_areas
    assert covered(areas).area == pytest.approx(300**2 - 50**2 + 100**2 / 2, rel=1e-3)
    assert all(area.lost_link_may_land for area in areas)
    assert not first.lost_link_may_land


def test_obstacles_take_their_tops_from_wherever_a_file_has_them(tmp_path):
    data = '<ExtendedData><Data name="Height"><value>100 ft</value></Data></ExtendedData>'
    marks = kml(
        placemark("Silo", kml_polygon(square(100, 0, 10), 30, "relativeToGround")),
        placemark("Hall", kml_polygon(square(100, 50, 10), 560, "absolute")),
        placemark("Shed", kml_polygon(square(100, 100, 10), 487)),
        placemark("Mast", f"{data}<Point>{kml_points([(200, 100)])}</Point>"),
        placemark("Cable", f"<LineString>{kml_points([(300, 0), (300, 200)])}</LineString>"),
    )
    terrain = {"corner": [-500, -500], "spacing": 2000, "heights": [[7, 7], [7, 7]]}
    entry = save(tmp_path, "works.kml", marks) | {"height": 12, "radius": 3}
    *_, mast, cable = obstacles = read_site(tmp_path, terrain=terrain, obstacles=[entry]).map.obstacles
    assert [obstacle.top for obstacle in obstacles] == [37, 60, 19, 37.48, 19]
    assert (*mast.centre, mast.radius) == pytest.approx((200, 100, 3), abs=0.05)
    assert covered([cable]).contains(shapely.LineString([(300, 0), (300, 200)]).buffer(2.95))


def test_one_file_may_serve_several_keys(tmp_path):
    water = f"<Folder><name>Water</name>{placemark('Pond', kml_polygon(square(100, 100, 20)))}</Folder>"
    entry = save(tmp_path, "site.kmz", kml(placemark("Field", kml_polygon(FIELD)), water))
    keys = {"fence": {"inclusions": [entry | {"only": "field"}]}, "no_landing_areas": [entry | {"only": "Water"}]}
    assert covered(read_site(tmp_path, **keys).map.no_landing_areas).area == pytest.approx(400, rel=1e-2)


def test_what_is_far_away_is_left_out_and_fenced_off(tmp_path):
    along = np.arange(-150_000, 150_000, 10.0)
    coast = [*zip(along, 450 + 20 * np.sin(along / 30), strict=True), (150_000, 9e4), (-150_000, 9e4)]
    antipodes = [[[-173, -46], [-172, -46], [-172, -47], [-173, -47], [-173, -46]]]
    entry = save(tmp_path, "sea.geojson", geojson(("Polygon", [degrees(coast)], {}), ("Polygon", antipodes, {})))
    site = read_site(tmp_path, no_landing_areas=[entry]).map
    assert sum(len(area.polygon) for area in site.no_landing_areas) < 600
    sea, fence = covered(site.no_landing_areas), Geofence(site.fence)
    for x in range(-1000, 1000, 10):
        shore = 450 + 20 * math.sin(x / 30)
        assert sea.intersects(shapely.Point(x, shore + 0.2))
        assert not sea.intersects(shapely.Point(x, shore - 1.5))
    assert fence.allows((2000, 0))
    assert not fence.allows((3000, 0))


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.kml", "", {}, "the file is empty"),
        (
            "a.geojson",
            geojson(("Polygon", [degrees(FIELD)], {}), ("Point", ["7", "46"], {})),
            {},
            "shape 2 lacks a shape",
        ),
        (
            "a.kml",
            kml(PIN, placemark("Silo", kml_polygon(FIELD).replace(kml_points(FIELD), "<coordinates/>"))),
            {},
            "'Silo' lacks a shape",
        ),
        ("a.kml", KML[:-40], {}, "cannot be read as KML or GeoJSON"),
        ("a.geojson", GEOJSON[:-40], {}, "cannot be read as KML or GeoJSON"),
        ("a.kml", kml(), {}, "holds no shapes"),
        ("a.dxf", "0", {}, "export it as one of those"),
        ("a.kml", KML, {}, "'Field' does not say how tall it is"),
        ("a.kml", KML, {"only": "Feld"}, "did you mean 'Field'"),
        ("a.kml", kml(PIN), {"top": 9}, "'Car park' is a point or an open path; give `radius`"),
        ("a.geojson", geojson(("Polygon", [degrees(FIELD)], {"height": "tall"})), {}, "has the height 'tall'"),
        ("a.geojson", geojson(("Polygon", [degrees(FIELD, "EPSG:32632")], {})), {}, "is not in degrees"),
        (
            "a.geojson",
            geojson(("Polygon", [np.fliplr(degrees(FIELD)).tolist()], {})),
            {"top": 9},
            "latitude and longitude",
        ),
        ("a.poly", POLY + "north\n", {}, "line 7: expected two numbers"),
        ("a.poly", "46.2 7.1\n", {}, "at least three corners"),
    ],
)
def test_a_bad_file_is_refused_with_its_fix(tmp_path, name, content, keys, message):
    with pytest.raises(InputError, match=message):
        read_site(tmp_path, obstacles=[save(tmp_path, name, content) | keys])
