package schema

import "github.com/seatrial/seatrial/internal/record"

func step() *Shape {
	name := keys{"name": text().means("What reports call the step.")}
	timeout := keys{"timeout": duration().means("The most that the step may take.")}
	common := object(name, timeout, keys{
		"faults": oneOrMore(fault()).means("Calls to break while the step runs."),
		"always": boolean().means("It is an invariant, judged even after a failed action."),
	}).Keys
	use := keys{"use": text().means("Runs the steps of this flow.")}
	driver := keys{"driver": text().means("Runs this driver. The other keys are its variables, or replace its own.")}
	driven := object(name, timeout, driver, runKeys(), runChecks())
	driven.Others = anything()
	verbs := oneOfOr(unfinished(common, use, driver), common, verbs())
	return named("step", ifHas("use", object(name, use, keys{"with": mapOf(anything()).means("Variables for the flow.")}), ifHas("driver", driven, verbs)))
}

func verbs() []variant {
	bus := keys{"on": text().means("Which bus, if there are several.")}
	return []variant{
		marked("run", texts().means("Runs a command to its end. A list is run directly, and a string by sh."), runKeys(), judged(runChecks())),
		marked("sql", text().means("Runs SQL statements."), sqlKeys(), judged(tableChecks(), keys{"error": textCheck().means("The statement fails, with this message or code.")})),
		marked("http", text().means("Sends a request, such as GET ${api.url}/orders."), keys{
			"headers": fields().means("Names and values. A list repeats its name."),
			"query":   fields().means("Parameters to add to the URL."),
			"auth":    object(keys{"user": text().means("The user's name."), "password": text().means("The user's password.")}).means("For basic authentication."),
			"json":    anything().means("A JSON body."),
			"body":    input().means("Text, a file, or a slice of data."),
			"form":    fields().means("The fields of a form."),
			"files":   fields().means("Fields, and the files to upload in them."),
		}, judged(keys{
			"status":  texts().means("A code, a class such as 4xx, or a list of them. By default, any 2xx."),
			"headers": fieldChecks().means("Headers that it must have. null is for one that it must not."),
			"json":    anything().means("The body has all that is written here. A key may be a path, such as $.items[0].id."),
			"body":    textCheck().means("What the body must be."),
		})),
		marked("feed", text().means("Replays this data."), sliceKeys("until"), speed(), keys{
			"to":          text().means("Where it goes: a bus, a database, a URL or a TCP address."),
			"background":  boolean().means("Go on to the next step at once."),
			"topic":       byTopic().means("On a bus, the topic to send to."),
			"table":       byTopic().means("In a database, the table to fill."),
			"key":         byTopic().means("The field, or the template, that is a message's key."),
			"template":    byTopic().means("What to send for each record, with {{field}} for its values."),
			"headers":     fields().means("Names, and templates of their values."),
			"accept":      texts().means("For HTTP, statuses that are no failure, such as 404 or 4xx."),
			"connections": integer().means("For HTTP, the most to open; 64 by default."),
			"pipeline":    integer().means("For HTTP, how many requests may wait on one connection."),
		}),
		marked("publish", text().means("Sends to this topic."), bus, keys{
			"key":     text().means("The message's key, on Kafka."),
			"headers": fields().means("Names and values."),
			"json":    anything().means("One message of JSON."),
			"body":    input().means("One message of text, or from a file."),
			"each":    listOf(anything()).means("A message of JSON for each item."),
		}),
		marked("messages", text().means("Reads all that this topic has carried."), bus, judged(tableChecks())),
		marked("stop", text().means("Stops this service. Its state stays.")),
		marked("start", text().means("Starts this service, and waits until it is ready.")),
		marked("restart", text().means("Stops this service, and starts it again.")),
		marked("stub", text().means("Puts a rule before those of this stub service, until the test ends."), stubKeys()),
		marked("calls", text().means("Reads the calls that this service has had."), keys{
			"from":     text().means("Only those of this caller: a service, run step or http step."),
			"matching": request().means("Only those that fit this request."),
		}, judged(tableChecks(), keys{"count": integer().means("How many calls.")})),
		marked("model", texts().means("Checks the protocol in these Dedalus files."), keys{
			"nodes":   texts().means("The names of the nodes."),
			"eot":     integer().means("The tick at which the invariant is judged."),
			"eff":     integer().means("The first tick at which no message is lost."),
			"crashes": integer().means("How many nodes may crash."),
			"expect":  object(keys{"verdict": choice("certified", "counterexample").means("certified by default.")}).means("What the check must find."),
		}),
	}
}

// judged returns the keys of a verb that has a result.
func judged(checks ...keys) keys {
	saved := text().orMapping(object(keys{
		"matches": text().means("The first group of this regular expression, or its whole match."),
		"header":  text().means("This header of the response."),
	}))
	return keys{
		"expect": object(checks...).means("What the step must give."),
		"within": duration().means("Repeat the step until it passes, for up to this long."),
		"holds":  duration().means("It must then keep passing for this long."),
		"save":   mapOf(named("saved", saved)).means("Values to keep as ${vars.NAME}: each a column, a path such as $.id, body or stdout."),
	}
}

func runKeys() keys {
	return object(environment(), keys{"stdin": input().means("Text, a file, or a slice of data. Empty by default."), "output": output()}).Keys
}

func sqlKeys() keys {
	return keys{"args": listOf(anything()).means("The values of $1, $2 and so on."), "on": text().means("Which database, if there are several.")}
}

func format() *Shape { return choice(record.Formats...) }

func output() *Shape {
	return named("output", format().orMapping(object(keys{
		"format": format().means("Needed unless the file's name tells it."),
		"file":   text().means("The file, or the folder of parts, that the command writes the table to."),
		"names":  texts().means("The columns, if no line names them."),
	}))).means("The command gives a table in this format.")
}

func input() *Shape {
	return named("input", text().orMapping(object(sliceKeys("to"), speed(), keys{
		"data": text().means("The data to take records from."),
		"file": text().means("A file to give whole."),
	})))
}

func speed() keys {
	return keys{"speed": text().means("A multiple of the real rate, or max. By default, as fast as it is accepted.")}
}

func fields() *Shape  { return named("fields", mapOf(texts())) }
func byTopic() *Shape { return named("byTopic", text().orMapping(mapOf(text()))) }
