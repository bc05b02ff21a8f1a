"""Jobs reach a running graph from a topic and from a file, and outlive its nodes."""

import contextlib
import json
import signal
import subprocess

import yaml
from job_days import day
from live_graph import COMMAND_LINE, LiveGraph, spin_until, until
from std_msgs.msg import String

from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay


def test_posted_jobs_are_flown_once_each_and_goals_stay_forbidden_across_restarts(tmp_path):
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(day([])))
    (tmp_path / "more.csv").write_text("name,at_s,mission\nsecond,0,B > 300 400\nthird,20,A\nnowhere,0,Far\n")
    with LiveGraph(tmp_path, tmp_path / "site.yaml", "--start", "--speed", "5", "--model", "none") as graph:

        def heard(kind, key):
            return [event.detail[key] for event in graph.events if event.kind == kind]

        graph.fly_on(3)
        with contextlib.closing(Bus("shop", graph.namespace)) as shop:
            publisher = shop.node.create_publisher(String, "fleet/job", 10)
            spin_until(shop, publisher.get_subscription_count)
            for text in "[not a job", "{name: first, mission: [A], due_in_s: 600, value: 3}":
                publisher.publish(String(data=text))
            spin_until(shop, lambda: heard("job_done", "job"))
        assert heard("submission", "accepted") == [False, True]
        command = [*COMMAND_LINE, "post-jobs", tmp_path / "more.csv", "--json", "--namespace", graph.namespace]
        posted = subprocess.run(command, capture_output=True, text=True, check=False)
        assert posted.stdout, posted.stderr
        assert [answer["accepted"] for answer in json.loads(posted.stdout)["jobs"]] == [True, True, False]
        assert posted.returncode == 1
        order = [*COMMAND_LINE, "order", "--namespace", graph.namespace]
        subprocess.run([*order, "forbid_goals", "D1"], check=True)
        graph.restart("supervisor", signal.SIGKILL)
        refused = subprocess.run([*order, "goto", "D1", "9", "9", "--json"], capture_output=True, check=False)
        assert "has not allowed goals" in json.loads(refused.stdout)["message"]
        until(lambda: len(heard("job_done", "job")) == 3 or graph.now_s > 300)
        assert not heard("not_obeyed", "reason")
        summary = graph.finish()
    assert summary["jobs"] == {"done": 3, "late": 0, "open": 0, "value": 5, "offered": 5}
    assert replay(open_run(graph.run)).difference is None
