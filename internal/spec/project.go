package spec

// project reads a project file, and returns the names of its profiles.
func (d *decoder) project(project *Project, root node, profile string) []string {
	m := d.object(root, append([]string{"build", "before_all", "after_all", "profiles", "disk_budget", "not_secret", "cluster", "notices", "faults"}, scopeKeys...)...)
	project.scope.public = d.names(m.get("not_secret"))
	project.faults = m.get("faults")
	profiles := d.pairs(m.get("profiles"))
	for _, p := range profiles.pairs {
		if definition := d.object(p.value, "vars", "data", "services"); p.key.Value == profile {
			project.profile = definition
		}
	}
	project.scope = d.extend(d.extend(project.scope, m), project.profile)
	d.scope = project.scope
	if command, keys := d.outsideCommand(m, "build", "outputs"); command != nil {
		project.Build = &Build{Command: *command}
		for _, output := range d.oneOrMore(keys.get("outputs")) {
			project.Build.Outputs = append(project.Build.Outputs, d.path(output))
		}
	}
	project.BeforeAll, _ = d.outsideCommand(m, "before_all")
	project.AfterAll, _ = d.outsideCommand(m, "after_all")
	project.DiskBudget = d.size(m.get("disk_budget"), DefaultDiskBudget)
	project.File, project.Cluster, project.Notices = root.file, d.cluster(m.get("cluster")), d.notices(m.get("notices"))
	d.faults = append(d.faults, d.unmet...)
	return keysOf(profiles.pairs)
}

// outsideCommand reads a command that runs outside every test.
func (d *decoder) outsideCommand(m mapping, key string, others ...string) (*Command, mapping) {
	command, keys := d.commandOrKeys(m.get(key), key, others...)
	if command == nil {
		return nil, keys
	}
	for _, text := range command.texts() {
		for _, p := range text {
			if p.ref != nil && *p.ref != BinDir {
				d.fail(command.Pos, "%s runs outside the tests, so it cannot use %s", key, p.ref)
			}
		}
	}
	return command, keys
}
