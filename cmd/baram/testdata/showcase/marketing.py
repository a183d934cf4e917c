from airflow import DAG
from attribution_models import last_touch

with DAG("marketing_attribution", schedule="@daily"):
    last_touch()
