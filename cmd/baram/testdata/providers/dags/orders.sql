CREATE TABLE orders (day TEXT, amount INTEGER);
INSERT INTO orders VALUES ('{{ ds }}', {{ params.amount }});
