module github.com/baram-project/baram

go 1.26.8
