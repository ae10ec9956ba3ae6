package schema

// Test returns the shape of a test file.
func Test() *Shape {
	steps := keys{"steps": listOf(step()).means("What the test does, in order.")}
	driver := keys{"driver": text().means("A driver that runs the test. The other keys are its variables, or replace its own.")}
	// Those variables have any names.
	driven := object(testKeys(), driver, runKeys(), runChecks())
	driven.Others = anything()
	driven, plain := named("drivenTest", driven), named("test", object(testKeys(), steps))
	group := func(test *Shape) *Shape {
		return object(testKeys(), driver, keys{"tests": listOf(test).means("The tests of this group, each in a fresh environment.")})
	}
	unknown := unfinished(testKeys(), steps, group(anything()).Keys).needs("steps")
	s := ifHas("tests",
		ifHas("driver", group(ifHas("steps", plain, driven)), group(ifHas("steps", plain, ifHas("driver", driven, unfinished(testKeys(), steps, driver).needs("steps"))))),
		ifHas("steps", plain, ifHas("driver", driven, unknown)))
	s.Title = "Seatrial test"
	return s
}

func testKeys() keys {
	return object(scopeKeys(), keys{
		"name":   text().means("By default, the file's name. Names in a group must differ."),
		"tags":   texts().means("Words for --tag. A test also has its group's."),
		"skip":   text().means("The reason not to run it."),
		"stress": stress().means("What seatrial stress judges the test by, beside its own checks."),
		"faults": faultSearch().means("What seatrial faults should know. A fault that always applies goes on a step."),
	}).Keys
}

func systemKeys() keys {
	return keys{
		"vars":     mapOf(anything()).means("Values for ${vars.NAME}."),
		"data":     mapOf(data()).means("Named data: files of records, captures, or generated rows."),
		"services": mapOf(service()).means("The databases, buses, processes and stand-ins that each test gets."),
	}
}

// scopeKeys may stand in a project, a file and a test.
func scopeKeys() keys {
	return object(systemKeys(), keys{
		"setup":      listOf(step()).means("Steps that seed the system once. Every test starts from a snapshot of it."),
		"flows":      mapOf(listOf(step())).means("Named lists of steps, for a step's use key."),
		"drivers":    mapOf(named("driver", object(keys{"run": commandLine()}, runKeys(), runChecks()).needs("run"))).means("Named commands, with their checks, that many tests run with other variables."),
		"timeout":    duration().means("For a whole test. By default 1m, plus the time that its steps ask for."),
		"max_output": text().means("The most that one command may print, 64MB by default."),
	}).Keys
}

// Project returns the shape of seatrial.yaml.
func Project() *Shape {
	s := object(scopeKeys(), keys{
		"build":       command(keys{"outputs": texts().means("What it makes outside ${dir.bin}, such as a jar or a virtualenv.")}).means("Runs once before the tests, with your environment and the network. ${dir.bin} is first on PATH."),
		"before_all":  command().means("Runs once after the build, outside the tests."),
		"after_all":   command().means("Runs once after the last test, whatever happened."),
		"profiles":    mapOf(object(systemKeys())).means("Other definitions of services, variables and data, chosen with --profile."),
		"disk_budget": text().means("The room for the logs and databases of failed tests, 2GB by default."),
		"faults":      faultSearch().means("What seatrial faults should know of every test."),
		"not_secret":  texts().means("Environment variables whose values reports and logs may show."),
		"cluster":     cluster().means("Where seatrial test --on runs."),
		"notices":     notices().means("Who hears of a run under --notify."),
	})
	s.Title = "Seatrial project"
	return s
}

func cluster() *Shape {
	toleration := object(keys{
		"key":      text().means("The taint's key."),
		"operator": choice("Equal", "Exists").means("Whether the value must match."),
		"value":    text().means("The taint's value."),
		"effect":   choice("NoSchedule", "PreferNoSchedule", "NoExecute").means("The taint's effect; any, if left out."),
	})
	return object(keys{
		"bucket":          text().means("s3://NAME or s3://NAME/PREFIX, for bundles and results."),
		"endpoint":        text().means("The bucket's URL; by default AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL."),
		"pod_endpoint":    text().means("The bucket's URL from inside the cluster, if that differs."),
		"region":          text().means("The bucket's region."),
		"bucket_secret":   text().means("A Secret with the pods' own credentials for the bucket. Without it they get yours."),
		"kubeconfig":      text().means("The file that names the cluster; by default, that of kubectl."),
		"context":         text().means("A context in the kubeconfig."),
		"namespace":       text().means("Where the pods run."),
		"image":           text().means("The pods' image, as seatrial image makes it."),
		"pull_policy":     choice("Always", "IfNotPresent", "Never").means("When a node pulls the image."),
		"pull_secrets":    texts().means("Secrets for the image's registry."),
		"service_account": text().means("That of the pods."),
		"arch":            choice("amd64", "arm64").means("The nodes' architecture."),
		"cpu":             text().means("The cores that each pod requests, 1 by default."),
		"memory":          text().means("Each pod's request and limit, 2Gi by default."),
		"node_selector":   mapOf(text()).means("Labels that a node must have."),
		"tolerations":     oneOrMore(toleration).means("Taints that the pods put up with."),
		"labels":          mapOf(text()).means("For the pods."),
		"annotations":     mapOf(text()).means("For the pods."),
		"privileged":      boolean().means("Run as privileged root, which lets sandboxes be sealed."),
		"pods":            integer().means("How many, 4 by default."),
		"retries":         integer().means("How often a shard may lose its pod, 3 by default."),
		"timeout":         duration().means("For the whole run, 1h by default."),
		"start_timeout":   duration().means("How long no pod may be running."),
		"env":             texts().means("Environment variables for the pods, beyond those that the tests name."),
		"include":         texts().means("More paths or patterns to send."),
		"exclude":         texts().means("Paths or patterns never to send."),
		"build":           command().means("In place of the project's build, for the pods."),
		"provision":       command().means("Makes the cluster before a run."),
		"teardown":        command().means("Removes the cluster after a run."),
	})
}

func notices() *Shape {
	return object(keys{
		"github": object(keys{
			"api":        text().means("The URL of the API; by default GITHUB_API_URL."),
			"repository": text().means("owner/name; by default GITHUB_REPOSITORY, or that of the remote origin."),
			"token":      text().means("By default GITHUB_TOKEN."),
			"context":    text().means("The name of the status, seatrial by default."),
		}).means("Set the commit's status."),
		"mail": object(keys{
			"server":   text().means("The SMTP server, as host:port."),
			"tls":      choice("starttls", "implicit", "none").means("By default implicit on port 465, none on this machine, and otherwise starttls."),
			"user":     text().means("If the server needs one."),
			"password": text().means("If the server needs one: ${env.NAME}."),
			"from":     text().means("The sender's address."),
			"to":       texts().means("Addresses, in place of the commit's author."),
			"when":     choice("failure", "always").means("By default, only after a failure."),
		}).needs("server", "from").means("Mail the commit's author."),
	})
}
