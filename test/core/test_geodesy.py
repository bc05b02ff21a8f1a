import pytest

from reflex_supervisor.core.geodesy import to_global, to_site
from reflex_supervisor.core.scenario import Origin


def test_a_thousandth_of_a_degree_at_the_equator():
    east, north, up = to_site(Origin(latitude=0, longitude=0, altitude=0), 0.001, 0.001, 50)
    assert (east, north, up) == pytest.approx((111.319, 110.574, 50), abs=0.001)


@pytest.mark.parametrize(("latitude", "longitude"), [(47.4, 8.5), (-35.4, 149.2), (-16.8, 179.999), (89.99, 0)])
def test_round_trip_within_a_millimetre(latitude, longitude):
    origin = Origin(latitude=latitude, longitude=longitude, altitude=488)
    position = to_global(origin, 9000, -7000, 45)
    assert position[2] == 533
    assert to_site(origin, *position) == pytest.approx((9000, -7000, 45), abs=0.001)
