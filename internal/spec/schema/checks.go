package schema

func textCheck() *Shape {
	return named("textCheck", text().orMapping(object(keys{
		"contains": texts().means("The text holds this, or each of these."),
		"matches":  texts().means("This regular expression matches somewhere. ^ and $ match at each line."),
		"golden":   text().means("The text equals this file, byte for byte."),
	})))
}

func fieldChecks() *Shape { return named("fieldChecks", mapOf(oneOrMore(textCheck()))) }

func runChecks() keys {
	return object(tableChecks(), keys{
		"exit":    integer().means("The exit code, 0 by default."),
		"stdout":  textCheck().means("What standard output must be."),
		"stderr":  textCheck().means("What standard error must be."),
		"compare": named("command", command()).means("A program that judges the output against the oracle's, or a golden file."),
	}).Keys
}

func tableChecks() keys {
	return keys{
		"rows":      listOf(mapOf(anything()).orList(anything())).means("The rows, all as lists or all as mappings. [] is none."),
		"golden":    text().means("A file that holds what is wanted. seatrial test --update writes it."),
		"oracle":    oracle().means("What computes the answer: SQL, a program, or an earlier version."),
		"columns":   texts().means("Compare only these columns, in this order."),
		"ordered":   boolean().orList(text()).means("Order counts: of whole rows, or by these columns."),
		"tolerance": tolerance(),
		"ignore":    texts().means("Leave these columns out."),
		"key":       texts().means("The columns by which a failure pairs the rows that differ."),
	}
}

func tolerance() *Shape {
	margin := keys{"absolute": text().means("A difference, such as 0.01 or 5s."), "relative": text().means("A share of the wanted value, such as 1%.")}
	byColumn := object(margin)
	byColumn.Others = text().orMapping(object(margin))
	return named("tolerance", text().orMapping(byColumn)).means("How far numbers or times may be from those wanted: 0.01, 1%, 5s, or one for each column.")
}

func oracle() *Shape {
	return named("oracle", ofType("base or a mapping", reference+"|^base$", "null").orMapping(oneOf(nil,
		marked("sql", text().means("A query over the test's data, or a file of one."), sqlKeys()),
		marked("run", commandLine(), environment(), keys{"output": output(), "inputs": texts().means("All that it reads. With them, its result is cached.")}),
		marked("base", text().means("The same step on this git revision.")),
		marked("binary", text().means("The same step with this binary.")),
	)))
}
