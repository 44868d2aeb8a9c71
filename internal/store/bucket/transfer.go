package bucket

import (
	"bytes"
	"context"
	"io"
)

// Stream passes an object to consume, and returns its result. If the transfer breaks off, consume
// is called again with the object from its start.
func Stream[T any](ctx context.Context, b Bucket, key string, consume func(io.Reader) (T, error)) (T, error) {
	return RepeatForValue(ctx, func(ctx context.Context) (T, error) {
		object, err := b.Open(ctx, key)
		if err != nil {
			var nothing T
			return nothing, err
		}
		defer object.Close()
		return consume(object)
	})
}

// Read returns a whole object.
func Read(ctx context.Context, b Bucket, key string) ([]byte, error) {
	return Stream(ctx, b, key, io.ReadAll)
}

// Write stores an object that is in memory.
func Write(ctx context.Context, b Bucket, key string, data []byte) error {
	return b.Put(ctx, key, bytes.NewReader(data), int64(len(data)))
}
