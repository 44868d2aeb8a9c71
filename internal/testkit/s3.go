package testkit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys and the bucket of the S3 servers that tests start.
const (
	AccessKey  = "test-access-key"
	SecretKey  = "test-secret-key-0123456789"
	BucketName = "lab"
)

// S3Environment returns the variables that lead to an S3 server.
func S3Environment(address string) []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + address,
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
	}
}

// bucketReady returns a check that makes the bucket, and reports whether it takes objects.
func bucketReady(t testing.TB, port string) func() bool {
	options := &minio.Options{
		Creds:      credentials.NewStaticV4(AccessKey, SecretKey, ""),
		Region:     "us-east-1",
		MaxRetries: 1,
	}
	client := Must(minio.New("127.0.0.1:"+port, options))(t)
	return func() bool {
		ctx := t.Context()
		_ = client.MakeBucket(ctx, BucketName, minio.MakeBucketOptions{}) // It may exist already.
		content := strings.NewReader("1")
		_, err := client.PutObject(ctx, BucketName, "ready", content, 1, minio.PutObjectOptions{})
		return err == nil
	}
}

// MinIO starts a MinIO server with a bucket.
func MinIO(t testing.TB) *Service { return MinIOIn(t, t.TempDir()) }

// MinIOIn is MinIO with its data in a given folder.
func MinIOIn(t testing.TB, data string) *Service {
	program := ServiceProgram(t, "minio")
	port := FreePort(t)
	env := []string{
		"MINIO_ROOT_USER=" + AccessKey,
		"MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off",
		"MINIO_BROWSER=off",
	}
	command := []string{program, "server", "--quiet", "--address", "127.0.0.1:" + port, data}
	return StartService(t, port, bucketReady(t, port), env, command...)
}

// SeaweedFS starts a SeaweedFS server with a bucket.
func SeaweedFS(t testing.TB) *Service {
	port := FreePort(t)
	env := []string{"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}
	command := []string{
		ServiceProgram(t, "weed"), "server", "-dir=" + t.TempDir(),
		"-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-s3", "-s3.port=" + port, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=40",
	}
	command = append(command, SeaweedPorts(t)...)
	return StartService(t, port, bucketReady(t, port), env, command...)
}

// SeaweedPorts returns flags that move SeaweedFS's inner ports to free ones.
func SeaweedPorts(t testing.TB) []string {
	names := []string{
		"master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc",
		"filer.port", "filer.port.grpc",
		"s3.port.grpc",
	}
	var flags []string
	for _, name := range names {
		flags = append(flags, fmt.Sprintf("-%s=%s", name, FreePort(t)))
	}
	return flags
}
