package schema

import "github.com/seatrial/seatrial/internal/tap"

func stress() *Shape {
	source := keys{
		"topic":     text().means("The messages of this topic."),
		"tcp":       text().means("The lines from this port or address."),
		"responses": boolean().means("What comes back from where the feed went."),
		"sql":       text().means("The rows of this query, after the run."),
		"on":        text().means("Which bus or database, if there are several."),
		"format":    format().means("That of the lines."),
		"columns":   texts().means("The names of the columns, for lines of CSV or TSV."),
	}
	output := named("stressOutput", object(source, keys{
		"name":      text().means("What reports call it, and its topic in the baseline."),
		"key":       texts().means("The fields that tell one result from another, such as $.id."),
		"ignore":    texts().means("Fields not to compare."),
		"ordered":   boolean().means("Order counts."),
		"tolerance": tolerance(),
	}))
	id := keys{"id": text().means("The field that pairs a request with its answer, such as $.id.")}
	latency := object(keys{
		"from": object(id, keys{"topic": text().means("The topic of the requests; by default, all that is sent.")}).needs("id").means("The requests."),
		"to":   object(id, source).needs("id").means("Their answers."),
		"max":  duration().means("The most that any answer may take."),
	})
	for _, share := range []string{"50", "90", "95", "99", "99.9"} {
		latency.Keys["p"+share] = duration().means(share + "% of the answers take no longer than this.")
	}
	return named("stress", object(keys{
		"outputs":  oneOrMore(output).means("The results that must be the same at each speed."),
		"baseline": object(sliceKeys("to"), keys{"data": text().means("The data that holds the right results.")}).needs("data").means("What the outputs are compared with; by default, runs at 1x."),
		"latency":  latency.means("How soon requests must be answered."),
		"warmup":   duration().means("The start of the feed, in its own time, that is sent but not judged."),
		"settle":   duration().means("The silence that ends a run, 1s by default."),
		"slack":    duration().means("How late Seatrial itself may send before the verdict is undecided."),
	}))
}

func fault() *Shape {
	return named("fault", object(keys{
		"to":       text().means("The service whose calls break."),
		"kind":     choice(tap.FaultKinds...).means("How they break."),
		"from":     text().means("Only the calls of this service, or of a run step."),
		"route":    text().means("Only calls like this one, such as POST /charges."),
		"calls":    oneOrMore(integer()).means("Only these, counted from 1 among those that fit the rest."),
		"headers":  fields().means("Only calls made for requests with these headers."),
		"customer": text().means("Only calls made for this customer's requests."),
		"delay":    duration().means("For the kind delay, 1s by default."),
		"status":   integer().means("For the kind error."),
		"lasts":    choice("step", "test").means("With test, it lasts through the later steps, but for those that are always judged."),
	}).needs("to", "kind"))
}

func faultSearch() *Shape {
	return named("faultSearch", object(keys{
		"accept":  listOf(oneOrMore(text().orMapping(fault()))).means("Known sets of faults, or of services, that break the test."),
		"include": texts().means("External services that may be broken."),
	}))
}
