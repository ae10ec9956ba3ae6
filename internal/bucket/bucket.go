// Package bucket reads and writes objects in S3, or in a store that speaks its protocol.
//
// The endpoint is always given, and credentials come from the environment or
// the AWS files. No metadata service is ever asked.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/seatrial/seatrial/internal/diag"
)

// Parallel is how many requests are worth having under way at once.
const Parallel = 16

// layout keeps these objects apart from whatever else is in the bucket, and changes when their format does.
const layout = "seatrial-v1/"

// Location is where a bucket is.
type Location struct {
	URL      string // s3://NAME or s3://NAME/PREFIX
	Endpoint string
	Region   string
}

// Complete fills in what the environment says, and reports a location that cannot be right.
func (l Location) Complete() (Location, error) {
	l.Endpoint = cmp.Or(l.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	l.Region = cmp.Or(l.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	endpoint, err := url.Parse(l.Endpoint)
	switch name, _ := l.split(); {
	case l.URL == "":
		return l, errors.New("there is no bucket; give cluster.bucket in seatrial.yaml, or --bucket")
	case s3utils.CheckValidBucketName(name) != nil:
		return l, fmt.Errorf("want a bucket such as s3://name or s3://name/prefix, got %q", l.URL)
	case l.Endpoint == "":
		return l, errors.New("the bucket has no endpoint; give cluster.endpoint in seatrial.yaml, or set AWS_ENDPOINT_URL")
	case err != nil || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" || !slices.Contains([]string{"http", "https"}, endpoint.Scheme):
		return l, errors.New("the bucket's endpoint must be only a scheme and a host, such as https://s3.example.com")
	}
	l.Region = cmp.Or(l.Region, s3utils.GetRegionFromURL(*endpoint), "us-east-1")
	return l, nil
}

func (l Location) split() (name, prefix string) {
	name, prefix, _ = strings.Cut(strings.TrimPrefix(l.URL, "s3://"), "/")
	return name, strings.TrimLeft(strings.Trim(prefix, "/")+"/", "/") + layout
}

// A Bucket is safe for concurrent use. An object that is not there is [fs.ErrNotExist].
type Bucket struct {
	Location

	// Credentials is the environment variables that give another process the same access.
	Credentials map[string]string

	client       minio.Core
	name, prefix string
}

// Open returns a bucket once it has answered.
func Open(ctx context.Context, l Location) (*Bucket, error) {
	l, err := l.Complete()
	if err != nil {
		return nil, err
	}
	b := &Bucket{Location: l}
	b.name, b.prefix = l.split()
	source := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	keys, err := source.GetWithContext(&credentials.CredContext{})
	if err != nil || keys.AccessKeyID == "" {
		return nil, fmt.Errorf("there are no credentials for %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", l.URL)
	}
	b.Credentials = map[string]string{"AWS_ACCESS_KEY_ID": keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": keys.SecretAccessKey, "AWS_SESSION_TOKEN": keys.SessionToken}
	endpoint, _ := url.Parse(l.Endpoint)
	if b.client.Client, err = minio.New(endpoint.Host, &minio.Options{Creds: source, Secure: endpoint.Scheme == "https", Region: l.Region}); err != nil {
		return nil, b.explain("reach", err)
	}
	const patience = 10 * time.Second
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err = b.List(limited, "sweeps/"); limited.Err() != nil {
		err = b.explain("reach", cmp.Or[error](context.Cause(ctx), diag.Timeout(patience)))
	}
	return b, err
}

func (b *Bucket) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		doing, err = "reach", transport.Err
	}
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		err = fs.ErrExist
	case response.Code != "":
		err = fmt.Errorf("%w (%s)", err, response.Code)
	}
	return fmt.Errorf("cannot %s the bucket %s at %s: %w", doing, b.URL, b.Endpoint, err)
}

// Put writes an object.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+key, content, size, minio.PutObjectOptions{DisableContentSha256: true})
	return b.explain("write to", err)
}

// Create is Put, but fails with [fs.ErrExist] if the object is there and the store can tell.
func (b *Bucket) Create(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	options := minio.PutObjectOptions{DisableContentSha256: true, DisableMultipart: true}
	options.SetMatchETagExcept("*")
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+key, content, size, options)
	if minio.ToErrorResponse(err).StatusCode != http.StatusNotImplemented {
		return b.explain("write to", err)
	} else if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return b.Put(ctx, key, content, size)
}

// Get opens an object.
func (b *Bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	content, _, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	return content, b.explain("read "+key+" in", err)
}

// Has reports whether an object is there.
func (b *Bucket) Has(ctx context.Context, key string) (bool, error) {
	_, err := b.client.StatObject(ctx, b.name, b.prefix+key, minio.StatObjectOptions{})
	if err = b.explain("read", err); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Object is an entry of a listing.
type Object struct {
	Key  string
	Size int64
}

// List returns the objects whose keys start with prefix.
func (b *Bucket) List(ctx context.Context, prefix string) (objects []Object, _ error) {
	for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}) {
		if info.Err != nil {
			return nil, b.explain("list", info.Err)
		}
		objects = append(objects, Object{strings.TrimPrefix(info.Key, b.prefix), info.Size})
	}
	return objects, context.Cause(ctx) // a listing that is cut short ends without a word
}

// Remove removes objects, if they are there.
func (b *Bucket) Remove(ctx context.Context, objects ...Object) error {
	return Each(ctx, objects, func(ctx context.Context, o Object) error {
		return b.explain("delete from", b.client.RemoveObject(ctx, b.name, b.prefix+o.Key, minio.RemoveObjectOptions{}))
	})
}
