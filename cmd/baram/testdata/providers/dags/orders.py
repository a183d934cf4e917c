from airflow.operators.email_operator import EmailOperator
from airflow.providers.common.sql.operators.sql import BranchSQLOperator, SQLExecuteQueryOperator, SQLValueCheckOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseHook, task
from airflow.utils.email import send_email

with DAG("orders", params={"amount": 40}):
    create = SQLExecuteQueryOperator(task_id="create", conn_id="shop", sql="orders.sql", split_statements=True)

    @task
    def insert():
        BaseHook.get_hook("shop").insert_rows("orders", [("2024-01-02", 2)], target_fields=["day", "amount"])

    arrived = SqlSensor(task_id="arrived", conn_id="shop", sql="SELECT count(*) = 2 FROM orders")

    @task.sql(conn_id="shop")
    def total():
        return "SELECT min(day), sum(amount) FROM orders"

    @task
    def note(rows):
        send_email("ops@example.com", f"{len(rows)} row", "Done")

    branch = BranchSQLOperator(
        task_id="branch",
        conn_id="shop",
        sql="SELECT sum(amount) > 41 FROM orders",
        follow_task_ids_if_true=["report"],
        follow_task_ids_if_false=["quiet"],
    )
    report = EmailOperator(
        task_id="report",
        to="sales@example.com",
        subject="{{ ti.xcom_pull('total')[0] | join(': ') }}",
        html_content="Done",
    )
    audit = SQLValueCheckOperator(
        task_id="audit",
        conn_id="shop",
        sql="SELECT count(*) FROM orders",
        pass_value=3,
        on_failure_callback=SmtpNotifier(to="oncall@example.com", subject="{{ ti.task_id }} failed", html_content="."),
    )

    rows = total()
    create >> insert() >> arrived >> rows >> branch >> [report, EmptyOperator(task_id="quiet")]
    note(rows)
    arrived >> audit
