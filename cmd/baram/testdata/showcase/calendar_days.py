"""Dates that follow the calendar, so that the history is always recent."""

import pendulum

TODAY = pendulum.today("UTC")


def days_ago(days):
    return TODAY.subtract(days=days)


def age(ds):
    """How many days ago that logical date was."""
    return (TODAY - pendulum.parse(ds)).days
