import pendulum
import pytest
from airflow._runtime import wire


@pytest.mark.parametrize(
    "text",
    [
        "2024-05-01T00:00:00Z",
        "2024-05-01T23:59:59.5Z",
        "2024-05-01T00:00:00.123456789Z",
        "2024-03-01T00:30:00.000001+09:00",
        "1969-12-31T23:00:00-03:30",
        "9999-12-31T23:59:59.999999Z",
    ],
)
def test_a_time_is_read_as_pendulum_would_and_put_in_utc(text):
    moment = wire.read_time(text)
    assert type(moment) is pendulum.DateTime
    assert moment.tzinfo is pendulum.UTC
    assert moment.isoformat() == pendulum.parse(text).in_timezone("UTC").isoformat()
