vars:
  gitea: [./start-gitea, "${gitea.state}", "${gitea.port}", "${db.addr}", "${db.user}", "${db.password}", "${db.database}"]
  api: ${gitea.url}/api/v1
  repo: ${gitea.url}/api/v1/repos/ada/boat
  password: a-password-for-tests

services:
  db:
    postgres: {user: gitea}
  gitea: &gitea
    run: ["${vars.gitea}", web]
    ready: {http: /api/healthz, timeout: 2m}
    grace: 100ms

profiles:
  kept:
    services:
      gitea:
        <<: *gitea
        keep: true
        reset: cd "${gitea.state}" && rm -rf data/gitea-repositories && cp -a seeded-repositories data/gitea-repositories

flows:
  add-user:
    - run: ["${vars.gitea}", admin, user, create, --username, "${vars.name}", --email, "${vars.name}@example.com", --password, "${vars.password}", --must-change-password=false]
    - http: POST ${vars.api}/users/${vars.name}/tokens
      auth: {user: "${vars.name}", password: "${vars.password}"}
      json: {name: tests, scopes: [all]}
      save: {token: $.sha1}
  sign-in:
    - http: POST ${gitea.url}/user/login
      form: {user_name: ada, password: "${vars.password}"}
      expect: {status: 303}
  open-issue:
    - http: POST ${vars.repo}/issues
      headers: {Authorization: "token ${vars.ada}"}
      json: {title: "${vars.title}"}
      expect: {status: 201}
      save: {issue: $.number}

setup:
  - {use: add-user, with: {name: ada}}
  - {run: [printf, "%s", "${vars.token}"], save: {ada: stdout}}
  - {use: add-user, with: {name: bob}}
  - {run: [printf, "%s", "${vars.token}"], save: {bob: stdout}}
  - http: POST ${vars.api}/user/repos
    headers: {Authorization: "token ${vars.ada}"}
    json: {name: boat, auto_init: true, default_branch: main}
  - run: cd "${gitea.state}" && cp -a data/gitea-repositories seeded-repositories
