package importer

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap/message"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

func (im *importer) readHAR(path string, root gjson.Result) {
	im.note("timings are not imported: each answer comes at once")
	for i, entry := range root.Get("log.entries").Array() {
		request, response := entry.Get("request"), entry.Get("response")
		address, _, _ := strings.Cut(request.Get("url").Str, "?")
		place := fmt.Sprintf("%s, entry %d (%s %.100s)", diag.Rel(path), i+1, request.Get("method").Str, address)
		e := &recording.Exchange{
			Request:  message.Message{Method: request.Get("method").Str, URL: request.Get("url").Str, Header: harHeader(request)},
			Response: message.Message{Status: int(response.Get("status").Int()), Header: harHeader(response)},
		}
		if why := harBodies(e, request.Get("postData"), response.Get("content")); why != "" {
			im.leaveOut(place, why)
			continue
		}
		// A HAR file has each body as it was once decompressed.
		if encoding := message.Encoding(e.Response.Header); slices.Contains(message.Encodings, encoding) {
			e.Compress = encoding
		} else if encoding != "" {
			im.note("bodies that came with the encoding %s will be sent as they are", encoding)
		}
		e.Response.Header.Del("Content-Encoding")
		im.add(place, e, entry.Get("startedDateTime").Time())
	}
}

func harHeader(m gjson.Result) http.Header {
	header := http.Header{}
	for _, h := range m.Get("headers").Array() {
		if name := h.Get("name").Str; !strings.HasPrefix(name, ":") {
			for value := range strings.SplitSeq(h.Get("value").String(), "\n") {
				header.Add(name, value)
			}
		}
	}
	return header
}

// harBodies says why if it cannot fill them in.
func harBodies(e *recording.Exchange, posted, content gjson.Result) (why string) {
	if e.Request.Body = posted.Get("text").Str; posted.Get("mimeType").Str != "" && e.Request.Header["Content-Type"] == nil {
		e.Request.Header.Set("Content-Type", posted.Get("mimeType").Str)
	}
	if parameters := posted.Get("params").Array(); e.Request.Body == "" && len(parameters) > 0 {
		if message.MediaType(e.Request.Header) != "application/x-www-form-urlencoded" {
			return "the file has only the parameters of its request, not the body"
		}
		form := url.Values{}
		for _, p := range parameters {
			form.Add(p.Get("name").Str, p.Get("value").Str)
		}
		e.Request.Body = form.Encode()
	}
	if e.Response.Body = content.Get("text").Str; content.Get("encoding").Str != "" {
		decoded, err := base64.StdEncoding.DecodeString(e.Response.Body)
		if e.Response.Body = string(decoded); err != nil || content.Get("encoding").Str != "base64" {
			return "its response is in an encoding other than base64"
		}
	}
	if e.Response.Status == http.StatusNotModified {
		e.Response.Body = "" // a browser adds what it had in its cache
	} else if e.Response.Body == "" && content.Get("size").Int() > 0 && e.Request.Method != http.MethodHead && e.Response.Status/100 != 3 {
		return "the file does not have the body of its response"
	}
	return ""
}
