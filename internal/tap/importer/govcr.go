package importer

import (
	"errors"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap/message"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

// cassette is what versions 1 and 2 of go-vcr's files have in common.
type cassette struct {
	Version      int
	Interactions []struct {
		Request struct {
			Method, URL, Body string
			Headers, Trailer  http.Header
		}
		Response struct {
			Code             int
			Body, Duration   string
			Headers, Trailer http.Header
		}
	}
}

func (im *importer) readCassette(path string, text []byte) error {
	var c cassette
	err := yaml.Unmarshal(text, &c)
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		return diag.At(path, max(fault.Mark.Line, 1)).Errorf("%s", fault.Message)
	} else if err != nil || c.Version < 1 || c.Version > 2 {
		return diag.At(path, 1).Errorf("this is not a HAR file, a WireMock mapping, or a go-vcr cassette of version 1 or 2")
	}
	for i, interaction := range c.Interactions {
		request, response := interaction.Request, interaction.Response
		if response.Duration != "" {
			im.note("durations are not imported: each answer comes at once")
		}
		if len(request.Trailer) > 0 {
			im.note("the trailers of requests are not imported")
		}
		e := &recording.Exchange{
			Request:  message.Message{Method: request.Method, URL: request.URL, Header: canonical(request.Headers), Body: request.Body},
			Response: message.Message{Status: response.Code, Header: canonical(response.Headers), Body: response.Body},
		}
		if len(response.Trailer) > 0 {
			e.Response.Trailer = canonical(response.Trailer)
		}
		place := fmt.Sprintf("%s, interaction %d", diag.Rel(path), i+1)
		if _, err := message.Decompress(message.Encoding(e.Response.Header), response.Body); err != nil && response.Body != "" {
			im.leaveOut(place, "its response cannot be searched for secrets: "+err.Error())
			continue
		}
		recorded, _ := http.ParseTime(e.Response.Header.Get("Date"))
		im.add(place, e, recorded)
	}
	return nil
}

func canonical(header http.Header) http.Header {
	fixed := http.Header{}
	for name, values := range header {
		for _, value := range values {
			fixed.Add(name, value)
		}
	}
	return fixed
}
