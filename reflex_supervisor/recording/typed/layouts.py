"""Layouts that show a bag's typed topics in Foxglove or Lichtblick, and in PlotJuggler."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from reflex_supervisor.core.output_files import replacing
from reflex_supervisor.recording.typed.translator import FLEET, LOG, SITE

FOXGLOVE_FILE, PLOTJUGGLER_FILE = "foxglove.json", "plotjuggler.xml"

# A drone's colour, and so how many are plotted.
_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#b8a800",
    "#7f7f7f",
    "#8c564b",
    "#9467bd",
)


class _Plot(NamedTuple):
    title: str
    topic: str
    field: str  # a path within the message, or a diagnostic's key
    is_diagnostic: bool = False

    def foxglove_path(self, drone: str) -> str:
        field = f'status[0].values[:]{{key=="{self.field}"}}.value' if self.is_diagnostic else self.field
        return f"{drone}/{self.topic}.{field}"

    def plotjuggler_series(self, drone: str) -> str:
        """It files a diagnostic's values under the name of their status, which is the topic's own."""
        field = f"{self.topic}/{self.field}" if self.is_diagnostic else self.field.replace(".", "/")
        return f"{drone}/{self.topic}/{field}"


_HEIGHT = _Plot("Height, m", "odom", "pose.pose.position.z")
_BATTERY = _Plot("Battery", "battery_state", "percentage")
_CONFIDENCE = _Plot("Confidence", "decision", "confidence", is_diagnostic=True)
_CAUSE = _Plot("Backstop's cause", "backstop", "cause", is_diagnostic=True)


def write_layouts(folder: Path, drones: Sequence[str], prefix: str = "/") -> None:
    """`drones` are their names in topics, and `prefix` is the fleet's namespace between slashes."""
    coloured = {prefix + name: colour for name, colour in zip(drones, _COLOURS, strict=False)}
    for name, text in ((FOXGLOVE_FILE, _foxglove(coloured, prefix)), (PLOTJUGGLER_FILE, _plotjuggler(coloured))):
        with replacing(folder / name) as file:
            file.write(f"{text}\n")


def _foxglove(drones: dict[str, str], prefix: str) -> str:
    def plot(shown: _Plot) -> dict[str, Any]:
        paths = [line(shown.foxglove_path(drone), drone) | {"color": colour} for drone, colour in drones.items()]
        return {"foxglovePanelTitle": shown.title, "paths": paths, "xAxisVal": "timestamp", "isSynced": True}

    def line(path: str, drone: str) -> dict[str, Any]:
        return {"value": path, "label": drone.removeprefix(prefix), "enabled": True, "timestampMethod": "headerStamp"}

    def split(direction: str, first: object, second: object, share: int = 50) -> dict[str, Any]:
        return {"direction": direction, "first": first, "second": second, "splitPercentage": share}

    targets = {f"{drone}/target": {"visible": True, "type": "axis", "axisScale": 6} for drone in drones}
    panels = {
        "3D!fleet": {
            "followTf": "map",
            "cameraState": {"perspective": True, "distance": 600, "phi": 50, "targetOffset": [200, 150, 0], "far": 1e5},
            "scene": {"transforms": {"axisScale": 6, "showLabel": False, "lineWidth": 0}},
            "topics": {prefix + SITE: {"visible": True}, prefix + FLEET: {"visible": True}, **targets},
        },
        "map!fleet": {
            "layer": "map",
            "topicColors": {f"{drone}/global_position": colour for drone, colour in drones.items()},
        },
        "Plot!height": plot(_HEIGHT),
        "Plot!battery": plot(_BATTERY),
        "Plot!confidence": plot(_CONFIDENCE),
        "StateTransitions!backstop": {
            "foxglovePanelTitle": _CAUSE.title,
            "paths": [line(f"{drone}/backstop.status[0].message", drone) for drone in drones],
            "isSynced": True,
        },
        "RosOut!events": {"topicToRender": prefix + LOG, "minLogLevel": 2, "searchTerms": []},
    }
    left = split("column", "3D!fleet", split("row", "map!fleet", "RosOut!events"), 65)
    above = split("column", "Plot!height", "Plot!battery")
    right = split("column", above, split("column", "Plot!confidence", "StateTransitions!backstop"))
    rest = {"globalVariables": {}, "userNodes": {}, "playbackConfig": {"speed": 1}}
    return json.dumps({"configById": panels, "layout": split("row", left, right, 60), **rest}, indent=1)


def _plotjuggler(drones: dict[str, str]) -> str:
    def add(parent: ElementTree.Element, tag: str, /, **attributes: str) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, attributes)

    def tab(name: str, areas: int) -> ElementTree.Element:
        container, sizes = add(add(tabs, "Tab", tab_name=name, containers="1"), "Container"), [f"{1 / areas:g}"] * areas
        return add(container, "DockSplitter", orientation="-", count=str(areas), sizes=";".join(sizes))

    def plot(splitter: ElementTree.Element, title: str, mode: str) -> ElementTree.Element:
        element = add(add(splitter, "DockArea", name=title), "plot", mode=mode, style="Lines")
        add(element, "limitY")
        return element

    root = ElementTree.Element("root")
    tabs = add(root, "tabbed_widget", name="Main Window", parent="main_window")
    over_time = tab("Fleet", 4)
    for shown in (_HEIGHT, _BATTERY, _CONFIDENCE, _CAUSE):
        element = plot(over_time, shown.title, "TimeSeries")
        for drone, colour in drones.items():
            add(element, "curve", name=shown.plotjuggler_series(drone), color=colour)
    element = plot(tab("Tracks", 1), "East and north, m", "XYPlot")
    for drone, colour in drones.items():
        place = f"{drone}/odom/pose/pose/position"
        add(element, "curve", name=f"{place}/[x;y]", curve_x=f"{place}/x", curve_y=f"{place}/y", color=colour)
    add(tabs, "currentTabIndex", index="0")
    add(root, "use_relative_time_offset", enabled="1")
    ElementTree.indent(root, " ")
    return ElementTree.tostring(root, "unicode", xml_declaration=True)
