"""Writes elevation and GIS files for tests, placed by PROJ and not by the product's own geodesy."""

import json

import numpy as np
import rasterio
import yaml
from rasterio.warp import transform

from reflex_supervisor.core.input_files import Document
from reflex_supervisor.geodata.site_files import scenario_from

ORIGIN = {"latitude": 46.2, "longitude": 7.1, "altitude": 500}


def site_crs(origin=ORIGIN):
    return f"+proj=aeqd +lat_0={origin['latitude']} +lon_0={origin['longitude']} +datum=WGS84"


def degrees(points, crs="EPSG:4326", origin=ORIGIN):
    return np.column_stack(transform(site_crs(origin), crs, *np.transpose(points).astype(float))).tolist()


def square(x, y, side):
    return [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]


def write_raster(path, height_of, crs="EPSG:32632", cell=10.0, cells=160, origin=ORIGIN, tags=None, **options):
    """Centred on the site's point (200, 200). `height_of` takes the site's east and north."""
    ((x, y),) = degrees([(200, 200)], crs, origin)
    placing = rasterio.Affine(cell, 0, x - cell * cells / 2, 0, -cell, y + cell * cells / 2)
    centres = rasterio.transform.xy(placing, *np.indices((cells, cells)).reshape(2, -1))
    east, north = np.reshape(transform(crs, site_crs(origin), *centres), (2, cells, cells))
    options = {"driver": "GTiff", "dtype": "float32"} | options
    values = np.asarray(height_of(east, north)).reshape(-1, cells, cells).astype(options["dtype"])
    with rasterio.open(
        path, "w", width=cells, height=cells, count=len(values), crs=crs, transform=placing, **options
    ) as file:
        file.write(values)
        for name, value in (tags or {}).items():
            setattr(file, name, value)
    return east, north, values[0]


def geojson(*features, **extra):
    """Each feature is a type, its coordinates and its properties."""
    listed = [
        {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}
        for kind, coordinates, properties in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": listed, **extra}, indent=1)


def kml_points(points, altitude=0):
    return f"<coordinates>{' '.join(f'{x},{y},{altitude}' for x, y in degrees(points))}</coordinates>"


def kml_polygon(points, altitude=0, mode="clampToGround"):
    ring = f"<outerBoundaryIs><LinearRing>{kml_points(points, altitude)}</LinearRing></outerBoundaryIs>"
    return f"<Polygon><altitudeMode>{mode}</altitudeMode>{ring}</Polygon>"


def placemark(name, content):
    return f"<Placemark><name>{name}</name>{content}</Placemark>\n"


def kml(*parts):
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
    return f"{head}\n<Document>{''.join(parts)}</Document></kml>\n"


def write_site(folder, **keys):
    site = {"size": [400, 400], "waypoints": {"W": [380, 380]}, "origin": ORIGIN, **keys}
    content = {"name": "site", "map": site, "drones": [{"name": "D1", "pad": [20, 20], "mission": ["W"]}]}
    (folder / "site.yaml").write_text(yaml.safe_dump(content), encoding="utf-8")
    return folder / "site.yaml"


def read_site(folder, **keys):
    """Without the check that it can be flown."""
    document = Document.read(write_site(folder, **keys))
    return scenario_from(document.data, document.source, document, folder)
