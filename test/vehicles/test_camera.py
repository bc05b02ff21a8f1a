import pytest

from reflex_supervisor.core.payload import PayloadAction
from reflex_supervisor.vehicles.camera import Camera


@pytest.mark.parametrize(
    ("actions", "easts"),
    [
        ({0: ("DO_SET_CAM_TRIGG_DIST", 25, 0, 1)}, [0, 25, 50]),
        ({0: ("DO_SET_CAM_TRIGG_DIST", 25), 20: ("DO_SET_CAM_TRIGG_DIST", 0, 0, 1)}, [0, 25, 28]),
        ({10: ("IMAGE_START_CAPTURE", 0, 1, 3)}, [14, 28, 42]),
        ({0: ("IMAGE_START_CAPTURE", 0, 2, 0), 30: ("IMAGE_STOP_CAPTURE",)}, [0, 28]),
        ({0: ("DO_SET_CAM_TRIGG_INTERVAL", 2000), 10: ("DO_TRIGGER_CONTROL", 1, -1, -1)}, [14, 42]),
        ({5: ("DO_DIGICAM_CONTROL", 0, 0, 0, 0, 1), 6: ("DO_DIGICAM_CONTROL", 1)}, [7]),
    ],
)
def test_where_photos_are_taken_at_14_metres_a_second(actions, easts):
    camera, photos = Camera(), []
    for tick in range(45):
        if tick in actions:
            camera.obey(tick / 10, PayloadAction(command=actions[tick][0], params=actions[tick][1:]))
        photos += camera.photos(tick / 10, (1.4 * tick, 0, 30))
    assert [east for east, _, _ in photos] == pytest.approx(easts)
