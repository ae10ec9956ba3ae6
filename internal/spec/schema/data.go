package schema

import (
	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/generate"
)

func data() *Shape {
	time := keys{"time": text().means("The field that holds a record's time."), "format": format().means("Needed unless the file's name tells it.")}
	topic := object(time, keys{
		"dates":   choice("day-first", "month-first", "seconds").means("How to read times such as 01/02/2024 or 45429.6."),
		"fields":  mapOf(text()).means("For a name that tests use, what this file calls it."),
		"types":   mapOf(choice(dataset.Types...)).means("The types of columns, as SQL sees them."),
		"nulls":   texts().means("More spellings of NULL."),
		"decimal": choice(dataset.Comma, dataset.Point).means("The mark before a fraction."),
	}).Keys
	file := text().means("CSV, TSV or JSON Lines: plain, .gz or .zst. Or the folder of a capture.")
	return named("data", text().orMapping(oneOf(keys{"add": listOf(anything()).means("Rows to add, for this test or file.")},
		marked("file", file, topic),
		marked("files", mapOf(text().orMapping(object(topic, keys{"file": file}).needs("file"))).means("A file for each topic."), topic),
		marked("generate", object(keys{
			"rows":    text().means("How many."),
			"seed":    integer().means("Another seed gives other rows."),
			"columns": mapOf(column()).means("For each column: a type, a list of values, or a mapping that says more."),
		}).needs("rows", "columns").means("Rows that are made up, the same each time."), time),
	)))
}

func column() *Shape {
	return choice(generate.Kinds()...).orList(anything()).orMapping(oneOf(keys{
		"nulls": text().means("The share that is NULL, such as 5%."),
		"skew":  text().means("This share of the rows, such as 80%, takes the first of the values."),
	},
		marked("ref", text().means("A value of another set's column, such as customers.id.")),
		marked("values", mapOf(text()).orList(anything()).means("One of these. A mapping gives each a weight.")),
		marked("type", choice(generate.Kinds()...).means("What kind of value."), keys{
			"min":    text().means("The least value, or the shortest text."),
			"max":    text().means("The greatest value, or the longest text."),
			"step":   text().means("Between the values of a sequence."),
			"places": integer().means("Of a decimal, 2 by default."),
			"sorted": boolean().means("The values rise evenly through the range."),
		}),
	))
}

// sliceKeys choose records. The key for the end of the window differs, as a feed's to is where it goes.
func sliceKeys(end string) keys {
	return keys{
		"topics": texts().means("Only these topics."),
		"where":  mapOf(texts()).means("Only records whose field has this value, or one of these."),
		"from":   text().means("Only records from this time on."),
		end:      text().means("Only records before this time."),
	}
}
