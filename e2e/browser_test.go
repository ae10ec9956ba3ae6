package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// browser drives one tab of Chromium, through the DevTools protocol on a pair of pipes.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	id      int
	session string

	loaded     bool
	complaints []string // script errors, dialogs, and whatever was refused or asked for beyond the page
}

func newBrowser(t *testing.T) *browser {
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --remote-debugging-pipe")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	profile, err := os.MkdirTemp("", "seatrial-browser-")
	must(t, err)
	commands, to, err := os.Pipe()
	must(t, err)
	from, answers, err := os.Pipe()
	must(t, err)
	cmd := exec.Command("chromium", append(args, "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile)...)
	cmd.ExtraFiles = []*os.File{commands, answers}
	must(t, cmd.Start())
	_, _ = commands.Close(), answers.Close()
	t.Cleanup(func() {
		_, _, _ = to.Close(), cmd.Wait(), os.RemoveAll(profile) // it ends when its pipe does
	})
	must(t, from.SetReadDeadline(time.Now().Add(5*time.Minute)))
	b := &browser{t: t, to: to, from: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", `{"url": "about:blank"}`, &tab)
	b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+quoted(tab.TargetID)+`}`, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", `{}`, nil)
	}
	return b
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func (b *browser) call(method, params string, result any) {
	b.t.Helper()
	b.id++
	must(b.t, json.NewEncoder(b.to).Encode(struct {
		ID      int             `json:"id"`
		Session string          `json:"sessionId,omitempty"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}{b.id, b.session, method, json.RawMessage(params)}))
	_, err := b.to.Write([]byte{0})
	must(b.t, err)
	for b.receive(result) != b.id {
	}
}

// receive returns the number of the call that the next message answers, if it is no event.
func (b *browser) receive(result any) int {
	b.t.Helper()
	text, err := b.from.ReadBytes(0)
	must(b.t, err)
	var message struct {
		ID            int
		Method        string
		Params        struct{ Request struct{ URL string } }
		Result, Error json.RawMessage
	}
	must(b.t, json.Unmarshal(text[:len(text)-1], &message))
	switch url := message.Params.Request.URL; {
	case message.Error != nil, message.Method == "Page.javascriptDialogOpening":
		b.t.Fatalf("%s", text)
	case message.Method == "Page.loadEventFired":
		b.loaded = true
	case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded", url != "" && !strings.HasPrefix(url, "data:") && !strings.Contains(url, "/page.html"):
		b.complaints = append(b.complaints, string(text))
	case message.Result != nil && result != nil:
		must(b.t, json.Unmarshal(message.Result, result))
	}
	return message.ID
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.loaded = false
	for b.call("Page.navigate", `{"url": `+quoted("file://"+path)+`}`, nil); !b.loaded; {
		b.receive(nil)
	}
}

// press presses each key, or types it if it is one character.
func (b *browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		params := map[string]string{"Enter": `"text": "\r", "windowsVirtualKeyCode": 13`, "Tab": `"windowsVirtualKeyCode": 9`,
			"Escape": `"windowsVirtualKeyCode": 27`, "ArrowRight": `"windowsVirtualKeyCode": 39`}[key]
		if params == "" {
			params = `"text": ` + quoted(key)
		}
		for _, kind := range []string{"keyDown", "keyUp"} {
			b.call("Input.dispatchKeyEvent", `{"type": "`+kind+`", "key": `+quoted(key)+`, `+params+`}`, nil)
		}
	}
}

// sees checks the value of a script, in which seen(selector) lists the elements that are shown, and text(selector) what they say.
func (b *browser) sees(script, want string) {
	b.t.Helper()
	const helpers = `{
		const seen = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
		const text = (selector) => seen(selector).map((e) => e.textContent.trim()).join("|");`
	var answer struct {
		Result struct{ Value, Description string }
	}
	b.call("Runtime.evaluate", `{"replMode": true, "expression": `+quoted(helpers+"String("+script+")}")+`}`, &answer)
	if got := answer.Result.Value + answer.Result.Description; got != want {
		b.t.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
	if b.complaints != nil {
		b.t.Fatal(b.complaints)
	}
}
