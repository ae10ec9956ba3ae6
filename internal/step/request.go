package step

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/spec"
)

// httpClient is the test's own, with its cookies. It goes no further than the seal.
func (t *Trial) httpClient() *http.Client {
	if t.client == nil {
		jar, _ := cookiejar.New(nil)
		// A connection that is used again lets the client repeat a request that got no answer, which would hide that.
		transport := t.Env.Transport()
		transport.DisableKeepAlives = true
		t.client = &http.Client{Jar: jar, Transport: transport}
	}
	return t.client
}

func (t *Trial) values(fields []spec.Variable) url.Values {
	values := url.Values{}
	for _, field := range fields {
		values.Add(field.Name, field.Value.Expand(t.Env.Resolve))
	}
	return values
}

func (t *Trial) newRequest(ctx context.Context, h *spec.HTTP) (*http.Request, error) {
	body, contentType, err := t.body(h)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, h.Method, h.URL(t.Env.Resolve), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if h.Query != nil {
		request.URL.RawQuery += "&" + t.values(h.Query).Encode()
	}
	request.URL.RawQuery = strings.ReplaceAll(strings.TrimPrefix(request.URL.RawQuery, "&"), " ", "%20")
	for _, header := range h.Headers {
		request.Header.Add(header.Name, header.Value.Expand(t.Env.Resolve))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if contentType != "" && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", contentType)
	}
	if h.User != nil {
		request.SetBasicAuth(h.User.Expand(t.Env.Resolve), h.Password.Expand(t.Env.Resolve))
	}
	return request, nil
}

func (t *Trial) body(h *spec.HTTP) (body []byte, contentType string, err error) {
	switch {
	case h.JSON != nil:
		return []byte(h.JSON.Expand(t.Env.Resolve)), "application/json", nil
	case h.Files != nil:
		return t.multipart(h)
	case h.Form != nil:
		return []byte(t.values(h.Form).Encode()), "application/x-www-form-urlencoded", nil
	}
	input, _, err := t.openInput(h.Body)
	if err != nil || input == nil {
		return nil, "", err
	}
	defer input.Close()
	body, err = io.ReadAll(input)
	return body, "", err
}

func (t *Trial) multipart(h *spec.HTTP) (_ []byte, contentType string, _ error) {
	var body bytes.Buffer // which no write can fail
	form := multipart.NewWriter(&body)
	for _, field := range h.Form {
		_ = form.WriteField(field.Name, field.Value.Expand(t.Env.Resolve))
	}
	for _, upload := range h.Files {
		content, err := os.ReadFile(upload.Path)
		if err != nil {
			return nil, "", fmt.Errorf("upload: %w", err)
		}
		part, _ := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(upload.Field, filepath.Base(upload.Path))},
			"Content-Type":        {cmp.Or(mime.TypeByExtension(filepath.Ext(upload.Path)), "application/octet-stream")},
		})
		_, _ = part.Write(content)
	}
	_ = form.Close()
	return body.Bytes(), form.FormDataContentType(), nil
}
