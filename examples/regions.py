"""Mapping and assets: one instance for each region, and a second DAG that runs when the totals are updated.

baram run examples/regions.py --dag regions --verbose
"""

from airflow.sdk import Asset, Metadata, dag, task

totals = Asset("region_totals")


@dag(schedule=None)
def regions():
    @task
    def list_regions():
        return ["eu", "us", "apac"]

    @task(map_index_template="{{ task.op_kwargs.region }}")
    def count_orders(region):
        return len(region) * 100

    @task(outlets=[totals])
    def publish(counts):
        yield Metadata(totals, {"orders": sum(counts)})

    publish(count_orders.expand(region=list_regions()))


@dag(schedule=[totals])
def regions_report():
    @task
    def report(triggering_asset_events=None):
        print("orders:", triggering_asset_events[totals][-1].extra["orders"])

    report()


regions()
regions_report()
