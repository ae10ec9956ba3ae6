package schema

func commandLine() *Shape {
	return texts().means("A command. A list is run directly, and a string by sh.")
}

func environment() keys {
	return keys{"env": mapOf(text()).means("Environment variables for the command.")}
}

func command(more ...keys) *Shape {
	return texts().orMapping(object(append(more, environment(), keys{"run": commandLine()})...).needs("run"))
}

func service() *Shape {
	speaks := keys{"bus": choice("nats", "kafka", "mqtt").means("It is a message bus of this kind, which steps may publish to and read.")}
	return named("service", oneOf(nil,
		marked("postgres", object(keys{
			"init":     initSteps(),
			"user":     text().means("postgres by default."),
			"database": text().means("The user's name by default."),
			"settings": mapOf(texts()).means("Server settings."),
			"locale":   text().means("C.UTF-8 by default."),
			"version":  integer().means("The major version that the tests need."),
			"bin":      text().means("The folder of the server's programs."),
		}).means("A Postgres server of each test's own.")),
		marked("sqlite", object(keys{"init": initSteps()}).means("A SQLite file of each test's own.")),
		marked("run", texts().means("A process that stays in the foreground. A list is run directly, and a string by sh."), environment(), speaks, keys{
			"after":    texts().means("Services that must be ready first. One that it refers to needs no mention."),
			"port":     integer().means("The port, if the program hard-codes one."),
			"ready":    oneOrMore(probe()).means("A probe, or a list of them to pass in turn."),
			"grace":    duration().means("From SIGTERM to SIGKILL, 1s by default."),
			"keep":     boolean().means("It lives on from test to test, while its databases are rewound."),
			"reset":    command().means("Runs between tests, for a service that is kept."),
			"inputs":   texts().means("For --watch: the only other files whose change restarts it."),
			"revision": text().means("Run the program as this git revision builds it."),
		}),
		marked("external", text().orMapping(object(keys{"url": text().means("A URL, or a host and its port.")}).needs("url")).means("A real system that tests may reach through the seal."), speaks),
		marked("stub", text().orList(object(stubKeys())).means("Rules that answer HTTP requests, or a file of them."), keys{"url": text().means("The URL that it stands in for, if programs hard-code one.")}),
		marked("recording", object(keys{
			"upstream": text().means("The URL that --record calls."),
			"file":     text().means("One file for all tests, in place of one beside each."),
			"max_age":  duration().means("The age, such as 30d, at which it is stale."),
			"mask":     texts().means("Parts of requests that vary from run to run, and are not matched."),
			"secrets":  texts().means("More parts to keep out of the file."),
			"reveal":   texts().means("Parts that look like secrets, but are none."),
			"repeat":   boolean().means("An exchange may be played more often than it was recorded."),
		}).means("Answers from a recording of another service.")),
		marked("nats", object(keys{"streams": mapOf(texts()).means("JetStream streams, each with its subjects.")}).means("A NATS server.")),
		marked("kafka", object(keys{
			"topics":     texts().orMapping(mapOf(integer())).means("Topics to create. A mapping gives each its number of partitions."),
			"partitions": integer().means("For a topic that does not say, 1 by default."),
		}).means("A stand-in for Kafka.")),
		marked("mqtt", object().means("An MQTT broker.")),
	))
}

func initSteps() *Shape {
	inputs := keys{"inputs": texts().means("All that the command reads. With them, its result is cached.")}
	return named("init", oneOrMore(command(inputs))).means("SQL files, dumps, folders of them, or commands. They run once, and every test starts from the result.")
}

func probe() *Shape {
	return named("probe", object(environment(), keys{
		"http":    text().means("A GET of this path or URL answers 2xx."),
		"tcp":     text().orMapping(anything()).means("This port or address takes a connection. true is the service's own."),
		"log":     text().means("A line of its output holds this text, or matches it."),
		"run":     texts().means("This command exits with 0."),
		"timeout": duration().means("30s by default."),
	}))
}

func stubKeys() keys {
	response := named("response", object(keys{
		"status":  integer().means("200 by default."),
		"headers": fields().means("Names and values."),
		"json":    anything().means("A JSON body. It may refer to the request, as in ${request.path.id}."),
		"body":    text().means("A body of text."),
		"file":    text().means("A file to send as the body."),
		"delay":   duration().means("How long to wait first."),
	}))
	return keys{
		"request":   request().means("The requests that the rule answers, such as GET /orders/{id}."),
		"response":  oneOrMore(response).means("The answer."),
		"responses": oneOrMore(response).means("Answers to give in turn, and then always the last."),
		"scenario":  text().means("The name of a state that rules share."),
		"when":      text().means("The rule applies only in this state. The first is Started."),
		"then":      text().means("The state after the rule has answered."),
	}
}

func request() *Shape {
	return named("request", text().orMapping(object(keys{
		"method":  text().means("Any, if left out."),
		"path":    text().orMapping(object(keys{"matches": text().means("A regular expression for the whole path.")}).needs("matches")).means("With {name} or * for a segment, and ** for several."),
		"query":   fieldChecks().means("Parameters that it must have. null is for one that it must not."),
		"headers": fieldChecks().means("Headers that it must have. null is for one that it must not."),
		"form":    fieldChecks().means("Fields that its form must have."),
		"json":    anything().means("Its body has all that is written here."),
		"body":    textCheck().means("What its body must be."),
		"exact":   oneOrMore(choice("query", "json")).means("Parts that may have nothing more than is written."),
	})))
}
