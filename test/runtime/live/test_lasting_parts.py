import pickle

from support import info_for

from reflex_supervisor.runtime.live.lasting_parts import LastingParts
from reflex_supervisor.vehicles.kinematic import KinematicFleet


def test_the_ground_is_written_once_and_comes_back(tmp_path):
    fleet, parts = KinematicFleet(info_for("port")), LastingParts(tmp_path)
    parts.pickle(fleet)
    written = set(tmp_path.iterdir())
    content = parts.pickle(fleet)
    assert set(tmp_path.iterdir()) == written
    assert len(content) < len(pickle.dumps(fleet)) / 10
    assert pickle.loads(content).step(0, None).state.z.tolist() == fleet.step(0, None).state.z.tolist()
