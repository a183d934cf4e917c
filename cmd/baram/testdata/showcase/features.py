from airflow.sdk import Asset, dag, task


@dag(schedule=[Asset("s3://lake/sales/revenue")], tags=["ml"], default_args={"owner": "ml-platform"})
def churn_features():
    @task(outlets=[Asset("s3://lake/ml/churn_features")])
    def build():
        return 412

    build()


@dag(schedule=Asset("s3://lake/ml/churn_features") & Asset("s3://lake/ml/labels"), tags=["ml"], default_args={"owner": "ml-platform"})
def churn_training():
    @task
    def train():
        return {"auc": 0.87}

    train()


churn_features()
churn_training()
