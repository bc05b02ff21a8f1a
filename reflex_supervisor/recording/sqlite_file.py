"""Reads a rosbag2 SQLite file of any layout, without ever changing it."""

import shutil
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing
from pathlib import Path

from reflex_supervisor.recording.storage import RawMessage, StoredTopic


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.channels: dict[int, StoredTopic] = {}
        self.damage: str | None = None
        self._address = f"{path.resolve().as_uri()}?immutable=1"
        journals = [Path(f"{path}-{kind}") for kind in ("wal", "journal")]
        if left_behind := [journal for journal in journals if journal.is_file() and journal.stat().st_size]:
            # The newest messages are in the journal. Applying it changes the database, so that is done to a copy.
            for original in (path, *left_behind):
                shutil.copyfile(original, scratch / original.name)
            self._address = (scratch / path.name).as_uri()
            self.damage = "was never closed"

    def messages(self, topics: Container[str] | None = None) -> Iterator[RawMessage]:
        try:
            with closing(sqlite3.connect(self._address, uri=True)) as database:
                database.execute("PRAGMA writable_schema = ON")  # or a truncated file is refused whole
                self._declare(database)
                unwanted = [key for key, channel in self.channels.items() if topics and channel.topic not in topics]
                rows = database.execute(
                    "SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages "
                    f"WHERE topic_id NOT IN ({','.join(map(str, unwanted))}) ORDER BY id"
                )
                for topic_id, time_ns, data in rows:
                    yield RawMessage(self.channels[topic_id], int(time_ns), bytes(data))
        except (sqlite3.Error, KeyError, TypeError, ValueError) as error:
            self.damage = f"is cut short or damaged ({error})"

    def _declare(self, database: sqlite3.Connection) -> None:
        definitions = {row["topic_type"]: row for row in _table(database, "message_definitions")}
        for topic in _table(database, "topics"):
            definition = definitions.get(topic["type"], {})
            self.channels[int(topic["id"])] = StoredTopic(
                topic["name"],
                topic["type"],
                definition.get("encoded_message_definition", ""),
                definition.get("encoding", ""),
                topic["serialization_format"],
                topic.get("offered_qos_profiles", ""),
            )


def _table(database: sqlite3.Connection, name: str) -> list[dict[str, str]]:
    """Empty where an older layout lacks the table."""
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
    rows = database.execute(f"SELECT * FROM {name}") if columns else ()
    return [dict(zip(columns, map(str, row), strict=True)) for row in rows]
