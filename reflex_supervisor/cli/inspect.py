"""The `inspect` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from reflex_supervisor.cli.options import Json


def inspect(
    bag: Annotated[Path, Argument(metavar="BAG", help="A rosbag2 folder, one of its files, or a run folder.")],
    as_json: Json = False,
) -> None:
    """List the topics, types and message counts of any rosbag2."""
    from reflex_supervisor.recording.bag import Bag
    from reflex_supervisor.recording.inspection import inspect_bag

    found = inspect_bag(Bag(bag)).as_json()
    print(json.dumps(found, indent=2) if as_json else _text(found))


def _text(found: dict[str, Any]) -> str:
    from reflex_supervisor.analysis.tables import markdown_table

    files = len(found["files"])
    lines = [
        f"{found['path']}: {found['messages']:,} messages over {found['duration_s']:,.1f} s "
        f"in {files} file{'s' * (files != 1)}, {'complete' if found['complete'] else 'incomplete'}",
        *(f"  {remark}" for remark in (*found["problems"], *found["notes"])),
        *(f"  {name} has no definition: its messages are counted, not decoded" for name in found["undefined_types"]),
        "",
        markdown_table(["Topic", "Type", "Messages"], [list(topic.values()) for topic in found["topics"]]),
    ]
    return "\n".join(lines)
