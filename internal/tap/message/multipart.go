package message

import (
	"bufio"
	"cmp"
	"mime"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
)

// rewriteMultipart names each part as a field of a form. The boundary is in none of them.
func rewriteMultipart(body, boundary string, visit Visitor) string {
	delimiter := "\r\n--" + boundary
	parts := strings.Split("\r\n"+body, delimiter)
	if len(parts) < 3 || !strings.HasPrefix(parts[len(parts)-1], "--") {
		return visit(Field{Path: "body", Value: body}).Value
	}
	for i := 1; i < len(parts)-1; i++ {
		head, content, whole := strings.Cut(parts[i], "\r\n\r\n")
		if !whole {
			parts[i] = visit(Field{Path: "form." + strconv.Itoa(i), Value: parts[i]}).Value
			continue
		}
		read, _ := textproto.NewReader(bufio.NewReader(strings.NewReader(strings.TrimPrefix(head, "\r\n") + "\r\n\r\n"))).ReadMIMEHeader()
		header := http.Header(read)
		_, parameters, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
		name := cmp.Or(parameters["name"], strconv.Itoa(i))
		if file := parameters["filename"]; file != "" {
			head = strings.Replace(head, `filename="`+file, `filename="`+visit(Field{Path: "form." + name + ".filename", Value: file}).Value, 1)
		}
		within := func(f Field) Field {
			if f.Path == "body" {
				f.Path, f.Name = "", name
			}
			f.Path = "form." + name + strings.TrimPrefix(f.Path, "$")
			return visit(f)
		}
		switch {
		case strings.HasPrefix(MediaType(header), "multipart/") || content == "":
			content = within(Field{Path: "body", Value: content}).Value
		default:
			content = rewriteEncoded(content, header, within)
		}
		parts[i] = head + "\r\n\r\n" + content
	}
	return strings.Join(parts, delimiter)[len("\r\n"):]
}
