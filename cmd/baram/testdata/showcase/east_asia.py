from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.decorators import task
from calendar_days import age, days_ago

with DAG(
    "settlement_kr",
    dag_display_name="일일 정산",
    description="가맹점 정산과 세금계산서 발행",
    schedule="0 6 * * *",
    start_date=days_ago(14).in_timezone("Asia/Seoul"),
    catchup=True,
    tags=["finance", "한국"],
    default_args={"owner": "payments"},
):

    @task(task_display_name="거래 집계")
    def total():
        print("거래 12,480건을 집계했습니다")

    @task(task_display_name="정산 송금")
    def transfer(ds=None):
        if age(ds) <= 2:
            raise RuntimeError("은행 점검 시간입니다")

    total() >> transfer()

with DAG(
    "inventory_jp",
    dag_display_name="在庫の同期",
    schedule="0 */6 * * *",
    start_date=pendulum.today("Asia/Tokyo").subtract(days=3),
    catchup=True,
    tags=["warehouse"],
    default_args={"owner": "logistics"},
):

    @task(task_display_name="倉庫から取得", sla=timedelta(minutes=45))
    def fetch():
        print("東京倉庫の在庫を取得しました")

    fetch()
