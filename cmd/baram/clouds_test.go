//go:build integration

package main

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// cloud is an object store on loopback, with a bucket named "logs". It keeps its port and its data when it is stopped.
type cloud struct {
	start, stop func()
	// get reads an object with the store's own client.
	get func(key string) ([]byte, error)
	// own are the variables for baram's setting, and airflow those for Airflow's settings.
	own, airflow []string
	// connection is the JSON of a connection with this password. The right one is secret.
	connection func(password string) string
	secret     string
}

// program starts and stops the server that a variable names.
func (s *site) program(variable, address string, env []string, args ...string) (start, stop func()) {
	path := os.Getenv(variable)
	if path == "" {
		s.Fatalf("%s is not set; run make test-integration", variable)
	}
	var cmd *exec.Cmd
	start = func() {
		cmd = exec.Command(path, args...)
		cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}, env...)
		s.must(cmd.Start())
		s.await(variable+" to answer", func() bool {
			response, err := http.Get("http://" + address)
			return err == nil && response.Body.Close() == nil && response.StatusCode < 500
		})
	}
	stop = func() {
		if cmd != nil && cmd.Process != nil {
			_ = cmd.Process.Signal(os.Interrupt)
			_ = cmd.Wait()
		}
		cmd = nil
	}
	s.Cleanup(stop)
	return start, stop
}

func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

func startS3(s *site) cloud {
	const id, key = "tester", "s3-secret-for-tests"
	address := freeAddress(s)
	c := cloud{secret: key, airflow: []string{"AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER=s3://logs/team", "AWS_EC2_METADATA_DISABLED=true"}}
	c.start, c.stop = s.program("MINIO", address,
		[]string{"MINIO_ROOT_USER=" + id, "MINIO_ROOT_PASSWORD=" + key, "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off"},
		"server", "--quiet", "--address", address, s.path("minio"))
	c.own = []string{
		"BARAM_LOGS_ARCHIVE=s3://logs/team?endpoint=http://" + address,
		"AWS_ACCESS_KEY_ID=" + id, "AWS_SECRET_ACCESS_KEY=" + key, "AWS_EC2_METADATA_DISABLED=true",
	}
	c.connection = func(password string) string {
		return asJSON(map[string]any{"conn_type": "aws", "login": id, "password": password, "extra": map[string]string{"endpoint_url": "http://" + address}})
	}
	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://" + address), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(id, key, ""),
	})
	c.get = func(key string) ([]byte, error) {
		object, err := client.GetObject(s.Context(), &s3.GetObjectInput{Bucket: aws.String("logs"), Key: &key})
		if err != nil {
			return nil, err
		}
		return readAndClose(object.Body)
	}
	c.start()
	_, err := client.CreateBucket(s.Context(), &s3.CreateBucketInput{Bucket: aws.String("logs")})
	s.must(err)
	return c
}

func startAzure(s *site) cloud {
	const account = "tester"
	key := base64.StdEncoding.EncodeToString([]byte("azure-secret-for-tests"))
	address := freeAddress(s)
	port := portOf(address)
	service := "http://" + address + "/" + account
	whole := fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s", account, key, service)
	c := cloud{
		secret:  key,
		own:     []string{"BARAM_LOGS_ARCHIVE=azblob://logs/team", "AZURE_STORAGE_CONNECTION_STRING=" + whole},
		airflow: []string{"AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER=wasb://team", "AIRFLOW__AZURE_REMOTE_LOGGING__REMOTE_WASB_LOG_CONTAINER=logs"},
		connection: func(password string) string {
			return asJSON(map[string]string{"conn_type": "wasb", "host": service, "login": account, "password": password})
		},
	}
	s.must(os.Mkdir(s.path("azurite"), 0o700))
	c.start, c.stop = s.program("AZURITE", address, []string{"AZURITE_ACCOUNTS=" + account + ":" + key},
		"--silent", "--disableTelemetry", "--skipApiVersionCheck", "--blobHost", "127.0.0.1", "--blobPort", port, "--location", s.path("azurite"))
	client, err := container.NewClientFromConnectionString(whole, "logs", nil)
	s.must(err)
	c.get = func(key string) ([]byte, error) {
		object, err := client.NewBlobClient(key).DownloadStream(s.Context(), nil)
		if err != nil {
			return nil, err
		}
		return readAndClose(object.Body)
	}
	c.start()
	_, err = client.Create(s.Context(), nil)
	s.must(err)
	return c
}

// startGCS puts the emulator, which checks no credentials, behind a token service that knows one account.
func startGCS(s *site) cloud {
	address := freeAddress(s)
	emulator, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http", ExternalURL: "http://" + address})
	s.must(err)
	emulator.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "logs"})
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	s.must(err)
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/gcs-secret-for-tests" {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	s.Cleanup(tokens.Close)

	var server *http.Server
	c := cloud{
		secret:  "gcs-secret-for-tests",
		own:     []string{"BARAM_LOGS_ARCHIVE=gs://logs/team", "STORAGE_EMULATOR_HOST=" + address},
		airflow: []string{"AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER=gs://logs/team", "STORAGE_EMULATOR_HOST=" + address},
		start: func() {
			listener, err := net.Listen("tcp", address)
			s.must(err)
			server = &http.Server{Handler: emulator.HTTPHandler()}
			go func(server *http.Server) { _ = server.Serve(listener) }(server)
		},
		stop: func() { _ = server.Shutdown(context.Background()) },
		get: func(key string) ([]byte, error) {
			object, err := emulator.GetObject("logs", key)
			return object.Content, err
		},
		connection: func(password string) string {
			return asJSON(map[string]any{"conn_type": "google_cloud_platform", "extra": map[string]any{"keyfile_dict": map[string]string{
				"type": "service_account", "client_email": "tester@example.com", "token_uri": tokens.URL + "/" + url.PathEscape(password),
				"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
			}}})
		},
	}
	c.start()
	s.Cleanup(c.stop)
	return c
}
